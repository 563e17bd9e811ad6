"""Builds a watcher from the settings."""

from collections.abc import Callable
from typing import Any

from fourtell.core import Caller
from fourtell.decisions.feed.delivery import Delivery
from fourtell.decisions.feed.webhook import Webhook
from fourtell.errors import SetupError
from fourtell.inference.bundle import Bundle
from fourtell.inference.model import Model
from fourtell.registry.manager import ModelManager
from fourtell.registry.probing import prepare_to_score
from fourtell.signal import SignalContext
from fourtell_ponzi.chain.node import Nodes
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.settings import PonziSettings
from fourtell_ponzi.store.repository import PonziStore
from fourtell_ponzi.watch.blocks import Blocks
from fourtell_ponzi.watch.log import WatchLog
from fourtell_ponzi.watch.watcher import Watcher


def build_watcher(
    settings: PonziSettings,
    context: SignalContext,
    bundle: Bundle,
    namespace: str,
    chain: str,
    report: Callable[[dict[str, Any]], None],
) -> Watcher:
    """`bundle` scores unless a model has been promoted."""
    database, nodes = context.database, Nodes(settings)
    if (node := nodes.find(chain)) is None:
        raise SetupError('there is no node to watch: set FOURTELL_PONZI_NODES to {"ethereum": "https://..."}')
    log = WatchLog(database, namespace, node.chain, settings.blocks_remembered)

    def core_for(model: Model) -> PonziCore:
        prepare_to_score(context, model)
        return PonziCore(model, PonziStore(database), nodes)

    models = ModelManager(context, bundle, core_for)
    models.start()
    webhook = Webhook(settings.webhook_url, settings.webhook_secret) if settings.webhook_url else None
    return Watcher(
        node.chain,
        Caller(namespace, "watch"),
        Blocks(node.with_timeout(settings.trace_timeout_seconds)),
        lambda: models.current,
        log,
        Delivery(database, namespace, log.feed, webhook, settings.poll_seconds) if webhook else None,
        report,
        settings.confirmations,
    )
