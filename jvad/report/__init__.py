"""What people look at: the review page with its clips, plots, and annotated video."""

from jvad.report.annotated import annotate
from jvad.report.notebook import run_html as notebook_html
from jvad.report.page import write_report

__all__ = ["annotate", "notebook_html", "write_report"]
