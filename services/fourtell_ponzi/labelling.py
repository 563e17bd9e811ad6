"""What follows when an analyst's verdict is withdrawn."""

from sqlalchemy import Connection

from fourtell.signal import Labelling


class PonziLabelling(Labelling):
    def after_withdrawal(self, connection: Connection, namespace: str, subject: str) -> None:
        # An export loads this module, in an image without the libraries that analyse code.
        from fourtell_ponzi.store.verdicts import queue_rescans

        queue_rescans(connection, namespace, [subject])
