"""The registry's calls. A service answers them, and so does the command line, straight from the store."""

from dataclasses import replace

from fourtell.core import Caller
from fourtell.decisions.log import load_decisions
from fourtell.decisions.records import Records
from fourtell.decisions.replay import replay
from fourtell.decisions.reviews import waiting_reviews
from fourtell.errors import Conflict, InvalidInput, NotFound
from fourtell.inference.choice import inference_for
from fourtell.inference.model import Model
from fourtell.messages import to_json
from fourtell.registry.archives import add_part, list_bundles
from fourtell.registry.cache import BundleCache
from fourtell.registry.comparison import compare
from fourtell.registry.history import RegistryState, active_version, change, changes, state_of
from fourtell.registry.quality import quality_of
from fourtell.registry.v1 import registry_pb2 as registry

# Even with no labels, these show a candidate that cannot assess the traffic.
_TRIED_BEFORE_PROMOTING = 100
_REVIEWS_LISTED = 50


class RegistryServicer:
    def __init__(self, records: Records, bundles: BundleCache) -> None:
        self._records, self._bundles = records, bundles
        self._database, self._domain = records.database, records.domain

    def _serving(self) -> str:
        if not (active := active_version(self._database, self._domain)):
            raise NotFound(f"no {self._domain} model has served from this store")
        return active

    def _warm(self, version: str, caller: Caller) -> None:
        self._bundles.rescorer(version)
        if self._records.settings.triton_follows:
            change(self._database, self._domain, "load", version, caller.key_name, lambda state: state)
        if self._records.settings.triton_url:
            bundle = self._bundles.bundle(version)
            Model(bundle, inference_for(bundle, self._records.settings)).probe()

    def ListModels(self, request: registry.ListModelsRequest, caller: Caller) -> registry.ListModelsResponse:
        state, found = state_of(self._database, self._domain), registry.ListModelsResponse()
        roles = {state.shadow: "shadow", active_version(self._database, self._domain): "active"}
        with self._database.reading() as connection:
            for row in list_bundles(connection, self._domain):
                stored = found.models.add(
                    model={"name": row.method, "version": row.version}, role=roles.get(row.version)
                )
                stored.add_time.FromMicroseconds(row.add_time)
            for row in changes(connection, self._domain, 200):
                found.changes.add(
                    action=row.action, version=row.version, author=row.author
                ).change_time.FromMicroseconds(row.time)
        return found

    def AddModel(self, request: registry.AddModelRequest, caller: Caller) -> registry.AddModelResponse:
        archive = add_part(self._database, request.sha256, request.parts, request.part, request.content)
        found = registry.AddModelResponse()
        if archive is not None:
            bundle = self._bundles.add(archive)
            change(self._database, self._domain, "add", bundle.version, caller.key_name, lambda state: state)
            found.model.name, found.model.version = bundle.manifest.method, bundle.version
        return found

    def ShadowModel(self, request: registry.ShadowModelRequest, caller: Caller) -> registry.ShadowModelResponse:
        if request.version:
            self._bundles.rescorer(request.version)
        change(
            self._database,
            self._domain,
            "shadow",
            request.version,
            caller.key_name,
            lambda state: replace(state, shadow=request.version),
        )
        return registry.ShadowModelResponse()

    def CompareModels(self, request: registry.CompareModelsRequest, caller: Caller) -> registry.CompareModelsResponse:
        state = state_of(self._database, self._domain)
        if not (candidate := request.version or state.shadow):
            raise InvalidInput("there is no shadow, so name a candidate", field="version")
        self._bundles.rescorer(candidate)
        return compare(self._records, self._bundles, caller.namespace, self._serving(), candidate)

    def PromoteModel(self, request: registry.PromoteModelRequest, caller: Caller) -> registry.PromoteModelResponse:
        self._warm(version := request.version, caller)
        active, found = active_version(self._database, self._domain), registry.PromoteModelResponse()
        if active and not request.force:
            compared = compare(self._records, self._bundles, caller.namespace, active, version, _TRIED_BEFORE_PROMOTING)
            if compared.finding == registry.FINDING_WORSE:
                shown = "".join(
                    f"; {each.name} {each.candidate:.3f} against {each.active:.3f}" for each in compared.measures
                )
                shown = shown or ": it cannot assess much of the latest traffic"
                raise Conflict(
                    f"model {version} is measurably worse than {active}{shown}. Force it to promote it anyway"
                )
            found.finding = compared.finding

        def promote(state: RegistryState) -> RegistryState:
            earlier = state.promoted or ((active,) if active else ())
            promoted = earlier if earlier[-1:] == (version,) else (*earlier, version)
            return RegistryState(promoted, "" if state.shadow == version else state.shadow)

        change(self._database, self._domain, "force" if request.force else "promote", version, caller.key_name, promote)
        return found

    def RollbackModel(self, request: registry.RollbackModelRequest, caller: Caller) -> registry.RollbackModelResponse:
        promoted = state_of(self._database, self._domain).promoted
        if len(promoted) < 2:
            raise Conflict("there is no earlier model to go back to")
        self._warm(promoted[-2], caller)

        def roll_back(state: RegistryState) -> RegistryState:
            # Two people who both mean to undo one promotion must not undo two.
            if state.promoted != promoted:
                raise Conflict("the active model changed meanwhile; look at the list, and ask again")
            return replace(state, promoted=promoted[:-1])

        change(self._database, self._domain, "rollback", promoted[-2], caller.key_name, roll_back)
        return registry.RollbackModelResponse(version=promoted[-2])

    def Replay(self, request: registry.ReplayRequest, caller: Caller) -> registry.ReplayResponse:
        return replay(self._records, self._bundles, caller.namespace, request)

    def ListReviews(self, request: registry.ListReviewsRequest, caller: Caller) -> registry.ListReviewsResponse:
        with self._database.reading() as connection:
            ids, total = waiting_reviews(connection, caller.namespace, self._domain, _REVIEWS_LISTED)
            decisions = load_decisions(connection, self._domain, [(caller.namespace, each) for each in ids])
        found = registry.ListReviewsResponse(total=total)
        for decision in sorted(decisions, key=lambda decision: ids.index(decision.decision_id)):
            review = found.reviews.add(decision_id=decision.decision_id)
            review.decision_time.FromMicroseconds(decision.time)
            review.request.update(to_json(decision.request))
            review.stored.update(to_json(decision.response))
        return found

    def GetKey(self, request: registry.GetKeyRequest, caller: Caller) -> registry.GetKeyResponse:
        return registry.GetKeyResponse(
            name=caller.key_name,
            namespace=caller.namespace,
            scopes=sorted(caller.scopes),
            trace_url=self._records.settings.trace_url,
        )

    def GetQuality(self, request: registry.GetQualityRequest, caller: Caller) -> registry.GetQualityResponse:
        bundle = self._bundles.bundle(self._serving())
        return quality_of(self._records, bundle, caller.namespace)
