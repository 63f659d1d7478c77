from importlib import import_module
from pkgutil import iter_modules

from csp.decorators import csp_update
from django.urls import URLPattern, include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from secondpass import health, monitoring, navigation

API = ("accounts.endpoints", "routing.api", "reviewqueue.api", "annotation.api", "metrics_api.api")
PAGES = ("accounts.pages", "routing.pages", "reviewqueue.pages", "annotation.pages", "metrics_api.pages")

# Swagger UI sets inline styles and draws its icons from data URLs.
swagger_policy = csp_update({"style-src": ["'self'", "'unsafe-inline'"], "img-src": ["'self'", "data:"]})


def routes_in(*packages: str) -> list[URLPattern]:
    """Each module of views ends with its own `urlpatterns`."""
    routes: list[URLPattern] = []
    for package in packages:
        for module in iter_modules(import_module(package).__path__):
            routes += getattr(import_module(f"{package}.{module.name}"), "urlpatterns", [])
    return routes


handler404 = "accounts.error_pages.not_found"
urlpatterns = [
    path("api/v1/", include(routes_in(*API))),
    path("api/v1/metrics/", monitoring.Metrics.as_view(), name="api-metrics"),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", swagger_policy(SpectacularSwaggerSplitView.as_view()), name="api-docs"),
    path("", navigation.home, name="home"),
    path("healthz", health.healthz, name="healthz"),
    *routes_in(*PAGES),
]
