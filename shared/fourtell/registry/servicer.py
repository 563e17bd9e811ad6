"""The calls of `RegistryService`. A service answers them, and so does the command line, straight from the store."""

from dataclasses import replace

from fourtell.core import DEFAULT_NAMESPACE, Caller, now_micros
from fourtell.db.schema import store_id
from fourtell.decisions.listing import find_decisions, list_decisions, list_labelled_decisions
from fourtell.decisions.replay import replay
from fourtell.decisions.review_calls import claim_review, list_reviews
from fourtell.decisions.withdrawals import withdraw_label
from fourtell.errors import Conflict, Forbidden, InvalidInput, NotFound
from fourtell.feature_store.entity_features import one_entity
from fourtell.feature_store.store import FeatureStore
from fourtell.inference.choice import inference_for
from fourtell.inference.model import Model
from fourtell.registry.archives import list_bundles
from fourtell.registry.cache import BundleCache
from fourtell.registry.comparison import Comparison
from fourtell.registry.history import RegistryState, active_version, change, changes, promote, require_active, state_of
from fourtell.registry.probing import probe_on_triton
from fourtell.registry.promotion import check_candidate
from fourtell.registry.quality import quality_of
from fourtell.registry.replicas import live_versions
from fourtell.registry.uploads import add_part
from fourtell.registry.v1 import registry_pb2 as registry
from fourtell.scopes import LABEL, require
from fourtell.signal import SignalContext
from fourtell.v1 import common_pb2

_CHANGES_LISTED = 200
# A rollback this soon after another is probably a second person's response to the same incident.
_SAME_INCIDENT = 60 * 10**6


def _require_default_namespace(caller: Caller) -> None:
    if caller.namespace != DEFAULT_NAMESPACE:
        raise Forbidden(f"all namespaces share the models, so only `{DEFAULT_NAMESPACE}` may change them")


class RegistryServicer:
    def __init__(self, context: SignalContext, bundles: BundleCache) -> None:
        self._context, self._bundles = context, bundles
        self._database, self._name = context.database, context.signal.name

    def _active(self) -> str:
        if not (active := active_version(self._database, self._name)):
            raise NotFound(f"no {self._name} model has served from this store")
        return active

    def _check_runs(self, version: str, caller: Caller) -> None:
        """Raises unless the model runs, here and on Triton."""
        settings = self._context.settings
        self._bundles.rescorer(version)
        if settings.triton_follows:
            # The follower beside each Triton loads the versions of the latest changes.
            change(self._database, self._name, "load", version, caller.key_name)
        bundle = self._bundles.bundle(version)
        probe_on_triton(self._context, Model(bundle, inference_for(bundle, settings)))

    def ListModels(self, request: registry.ListModelsRequest, caller: Caller) -> registry.ListModelsResponse:
        state = state_of(self._database, self._name)
        roles = {state.shadow: "shadow", active_version(self._database, self._name): "active"}
        found = registry.ListModelsResponse()
        with self._database.reading() as connection:
            live = live_versions(connection, self._name)
            for row in list_bundles(connection, self._name):
                model = {"name": row.method, "version": row.version}
                stored = found.models.add(model=model, role=roles.get(row.version), replicas=live[row.version])
                stored.add_time.FromMicroseconds(row.add_time)
                if row.version in state.promoted[-2:-1]:
                    found.rollback_version = row.version
            for row in changes(connection, self._name, _CHANGES_LISTED):
                entry = found.changes.add(action=row.action, version=row.version, author=row.author)
                entry.change_time.FromMicroseconds(row.time)
        return found

    def AddModel(self, request: registry.AddModelRequest, caller: Caller) -> registry.AddModelResponse:
        _require_default_namespace(caller)
        archive = add_part(self._database, request.sha256, request.parts, request.part, request.content)
        if archive is None:
            return registry.AddModelResponse()
        bundle = self._bundles.add(archive)
        change(self._database, self._name, "add", bundle.version, caller.key_name)
        return registry.AddModelResponse(model=common_pb2.Model(name=bundle.manifest.method, version=bundle.version))

    def ShadowModel(self, request: registry.ShadowModelRequest, caller: Caller) -> registry.ShadowModelResponse:
        _require_default_namespace(caller)
        if version := request.version:
            self._bundles.rescorer(version)
        change(
            self._database, self._name, "shadow", version, caller.key_name, lambda state: replace(state, shadow=version)
        )
        return registry.ShadowModelResponse()

    def CompareModels(self, request: registry.CompareModelsRequest, caller: Caller) -> registry.CompareModelsResponse:
        if not (candidate := request.version or state_of(self._database, self._name).shadow):
            raise InvalidInput("there is no shadow, so name a candidate", field="version")
        self._bundles.rescorer(candidate)
        return Comparison(self._context, self._bundles, self._active(), candidate).report(caller.namespace)

    def PromoteModel(self, request: registry.PromoteModelRequest, caller: Caller) -> registry.PromoteModelResponse:
        _require_default_namespace(caller)
        active, response = active_version(self._database, self._name), registry.PromoteModelResponse()
        require_active(active, request.replaces or active)
        self._check_runs(request.version, caller)
        if active and not request.force:
            response = check_candidate(self._context, self._bundles, active, request.version)
        promote(self._database, self._name, request.version, active, caller.key_name, request.force)
        return response

    def RollbackModel(self, request: registry.RollbackModelRequest, caller: Caller) -> registry.RollbackModelResponse:
        _require_default_namespace(caller)
        promoted = state_of(self._database, self._name).promoted
        if len(promoted) < 2:
            raise Conflict("there is no earlier model to go back to")
        if not request.replaces:
            self._refuse_second_rollback()
        expected = request.replaces or promoted[-1]
        require_active(promoted[-1], expected)
        self._check_runs(promoted[-2], caller)

        def roll_back(state: RegistryState) -> RegistryState:
            require_active(state.promoted[-1], expected)
            return replace(state, promoted=promoted[:-1])

        change(self._database, self._name, "rollback", promoted[-2], caller.key_name, roll_back)
        return registry.RollbackModelResponse(version=promoted[-2])

    def _refuse_second_rollback(self) -> None:
        with self._database.reading() as connection:
            history = changes(connection, self._name, _CHANGES_LISTED)
        latest = next((row for row in history if row.action in ("promote", "force", "rollback")), None)
        if latest and latest.action == "rollback" and latest.time > now_micros() - _SAME_INCIDENT:
            raise Conflict(
                f"`{latest.author}` has just rolled back to {latest.version}; to undo that one too, name it here",
                field="replaces",
            )

    def Replay(self, request: registry.ReplayRequest, caller: Caller) -> registry.ReplayResponse:
        return replay(self._context, self._bundles, caller.namespace, request)

    def ListDecisions(self, request: registry.ListDecisionsRequest, caller: Caller) -> registry.ListDecisionsResponse:
        return list_decisions(self._context, caller.namespace, request)

    def FindDecisions(self, request: registry.FindDecisionsRequest, caller: Caller) -> registry.FindDecisionsResponse:
        return find_decisions(self._context, caller.namespace, request)

    def ListLabelledDecisions(
        self, request: registry.ListLabelledDecisionsRequest, caller: Caller
    ) -> registry.ListLabelledDecisionsResponse:
        return list_labelled_decisions(self._context, caller.namespace, request)

    def ClaimReview(self, request: registry.ClaimReviewRequest, caller: Caller) -> registry.ClaimReviewResponse:
        # A key that cannot give a verdict would only keep reviews from those who can.
        require([LABEL], caller.scopes)
        return claim_review(self._context, caller, request)

    def WithdrawLabel(self, request: registry.WithdrawLabelRequest, caller: Caller) -> registry.WithdrawLabelResponse:
        return withdraw_label(self._context, caller, request)

    def ListReviews(self, request: registry.ListReviewsRequest, caller: Caller) -> registry.ListReviewsResponse:
        return list_reviews(self._context, caller.namespace, request)

    def GetEntityFeatures(
        self, request: registry.GetEntityFeaturesRequest, caller: Caller
    ) -> registry.GetEntityFeaturesResponse:
        if not (source := self._context.signal.feature_source(self._context)):
            raise NotFound(f"{self._name} has no entities")
        time = request.time.ToMicroseconds() if request.HasField("time") else now_micros()
        known_time = request.known_time.ToMicroseconds() if request.HasField("known_time") else time
        with self._database.reading() as connection:
            store = FeatureStore(source)
            found = one_entity(connection, store, caller.namespace, request.entity, request.id, time, known_time)
        return registry.GetEntityFeaturesResponse(features=found)

    def GetKey(self, request: registry.GetKeyRequest, caller: Caller) -> registry.GetKeyResponse:
        return registry.GetKeyResponse(
            name=caller.key_name,
            namespace=caller.namespace,
            scopes=sorted(caller.scopes),
            trace_url=self._context.settings.trace_url,
            store_id=store_id(self._database),
        )

    def GetQuality(self, request: registry.GetQualityRequest, caller: Caller) -> registry.GetQualityResponse:
        active = self._active()
        quality = quality_of(self._context, active, lambda: self._bundles.bundle(active), caller.namespace)
        with self._database.reading() as connection:
            quality.replicas.update(live_versions(connection, self._name))
        return quality
