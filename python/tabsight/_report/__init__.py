"""Every analysis of a table, as one page."""

from tabsight._report.build import report
from tabsight._report.related import RelatedColumns
from tabsight._report.result import Report

__all__ = ["RelatedColumns", "Report", "report"]
