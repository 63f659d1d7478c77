"""What a report is judged against: reference labels, a study or the moderators' decisions."""
