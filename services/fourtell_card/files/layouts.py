"""The processors' exports that are known by their headers."""

from pathlib import Path

import yaml

from fourtell.offline.tables.layouts import Conventions, Layout

_WRITTEN = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())

PAYMENT_LAYOUTS = [Layout.model_validate(each) for each in _WRITTEN["payments"]]
DISPUTE_LAYOUTS = [Layout.model_validate(each) for each in _WRITTEN["disputes"]]
# For a table that has been made from requests, in which nothing is left to work out.
AS_REQUESTS = Layout(conventions=Conventions(units="major", debits="positive"))
