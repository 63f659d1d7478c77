from importlib import import_module

from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        # Connects the receiver that releases leases when someone's access ends.
        import_module("annotation.members")
