from metrics_api.presenting.endpoints import run_endpoint
from metrics_api.presenting.options import LabelOptions, TierOptions
from metrics_api.reports.explorer import explore
from metrics_api.reports.fairness import fairness_report
from metrics_api.reports.gates import GateOptions, gates_report
from metrics_api.reports.item_filters import ItemOptions
from metrics_api.reports.routing import routing_report

urlpatterns = [
    run_endpoint("routing", routing_report, LabelOptions),
    run_endpoint("fairness", fairness_report, TierOptions),
    run_endpoint("explorer", explore, ItemOptions),
    run_endpoint("gates", gates_report, GateOptions),
]
