from metrics_api.presenting.endpoints import run_endpoint
from metrics_api.presenting.options import LabelOptions, TierOptions
from metrics_api.reports.fairness import fairness_report
from metrics_api.reports.routing import routing_report

urlpatterns = [
    run_endpoint("routing", routing_report, LabelOptions),
    run_endpoint("fairness", fairness_report, TierOptions),
]
