from metrics_api.presenting.options import TierOptions
from metrics_api.presenting.pages import run_page
from metrics_api.reports.fairness import fairness_report

urlpatterns = [
    run_page("fairness", fairness_report, TierOptions),
]
