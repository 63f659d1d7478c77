"""Guidelines, sampling, blind labelling, adjudication, and what is withheld from whom."""
