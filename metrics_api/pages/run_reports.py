from metrics_api.presenting.options import TierOptions
from metrics_api.presenting.pages import run_page
from metrics_api.reports.explorer import explore
from metrics_api.reports.fairness import fairness_report
from metrics_api.reports.gates import GateOptions, gates_report
from metrics_api.reports.item_filters import ItemOptions

urlpatterns = [
    run_page("fairness", fairness_report, TierOptions),
    run_page("items", explore, ItemOptions, "metrics/items.html"),
    run_page("gates", gates_report, GateOptions, "metrics/gates.html"),
]
