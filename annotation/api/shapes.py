from typing import Any

from rest_framework import serializers


def answers_field(**options: Any) -> serializers.DictField:
    child = serializers.CharField(trim_whitespace=False)
    return serializers.DictField(child=child, help_text="From each question's name to an option.", **options)


def strings(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), max_length=1000, **options)
