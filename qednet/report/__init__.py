"""What is told of a trained model: in report.html, by `qed inspect` and at the end of a build."""

from qednet.report.page import report_html

__all__ = ["report_html"]
