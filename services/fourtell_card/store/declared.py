"""The features that users declare, and the models and policies that read them."""

from collections.abc import Sequence

from fourtell.errors import InvalidInput
from fourtell.feature_store.declarations import Declaration
from fourtell.feature_store.versions import all_versions, in_force
from fourtell.inference.bundle import Manifest
from fourtell.registry.cache import BundleCache
from fourtell.registry.history import active_version
from fourtell_card.features.source import CardSource
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.store.context import CardStore
from fourtell_card.store.policies import policies_in_force


def declared_now(store: CardStore) -> Sequence[Declaration]:
    with store.database.reading() as connection:
        return in_force(all_versions(connection, "card")).declarations


def check_declared(store: CardStore, input_spec: InputSpec, *, now: bool) -> None:
    """Refuses a model that reads a declared feature which the store does not compute now, or never has."""
    if not input_spec.declared_features:
        return
    with store.database.reading() as connection:
        versions = all_versions(connection, "card")
    computed = {feature for version in ([in_force(versions)] if now else versions) for feature in version.features}
    for declaration in input_spec.declared_features:
        if declaration.feature not in computed:
            raise InvalidInput(
                f"the model reads the feature {declaration.name}, which is not declared here as it was in training: "
                "run `fourtell features apply` first"
            )


def serving_source(store: CardStore) -> CardSource:
    """For work that is done apart from any model. It follows the one that the store's services use."""
    context = store.context
    if version := active_version(store.database, "card"):
        manifest = BundleCache(context).bundle(version).manifest
    else:
        manifest = Manifest.model_validate_json((context.signal.starter / "manifest.json").read_bytes())
    input_spec = InputSpec.model_validate(manifest.settings)

    def readers() -> dict[str, str]:
        declared = [declaration.name for declaration in declared_now(store)]
        with store.database.reading() as connection:
            policies = policies_in_force(connection)
        found = {
            name: f"the policy of the namespace `{namespace}`"
            for namespace, policy in policies.items()
            for name in CompiledPolicy(policy, declared=declared).fields
        }
        return found | dict.fromkeys(input_spec.inputs, f"the active model {version}")

    return store.source(input_spec.currency, readers)
