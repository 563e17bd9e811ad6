"""A decision's result: its action, verdict or class, under the name by which it is listed, exported and filtered."""

from typing import Any

from fourtell.signal import SignalContext

NOT_ASSESSED = "NOT_ASSESSED"


class Results:
    """`names` lists the results that the signal can give, and `of` reads one from a response."""

    def __init__(self, context: SignalContext) -> None:
        self._context, self._field = context, context.signal.result_field
        self._enum_names: dict[int, str] = {}
        if self._field:
            field: Any = context.signal.response_type.DESCRIPTOR.fields_by_name[self._field]
            self._enum_names = {value.number: value.name for value in field.enum_type.values if value.number}
        self.names = [*(self._enum_names.values() or context.signal.classes), NOT_ASSESSED]

    def of(self, response: Any) -> str:
        if self._field:
            return self._enum_names.get(getattr(response, self._field), NOT_ASSESSED)
        return self._context.rescoring.prediction(response).predicted or NOT_ASSESSED
