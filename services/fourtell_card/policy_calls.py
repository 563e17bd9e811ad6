"""The card service's calls on the policy and the lists."""

from functools import partial

from fourtell.card.v1 import lists_pb2 as lists
from fourtell.card.v1 import policy_pb2 as policies
from fourtell.conditions.values import ATTRIBUTE
from fourtell.core import Caller, now_micros
from fourtell.decisions.log import latest_decisions
from fourtell.messages import error_message, optional_field
from fourtell.registry.cache import BundleCache
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext
from fourtell.validation import problem_with
from fourtell_card.features.definitions import FEATURE_NAMES
from fourtell_card.hashing import HASHED, key_from_hex
from fourtell_card.policy.compiled import PROBABILITY, CompiledPolicy
from fourtell_card.policy.problems import problems_with
from fourtell_card.scorer import Scorer
from fourtell_card.store import lists as stored_lists
from fourtell_card.store.declared import declared_now
from fourtell_card.store.policies import get_policy, policy_history, set_policy
from fourtell_card.store.policy_trial import PolicyTrial
from fourtell_card.store.repository import SqlPaymentRepository
from fourtell_card.store.rule_hits import hits_by_rule

# How many decisions are searched for the attributes that a policy's rules read.
_RECENT = 1000
_PAGE_SIZE = 100
_BACKTESTED = 5000


class PolicyCalls:
    context: ServiceContext
    _repository: SqlPaymentRepository

    def SetPolicy(self, request: policies.SetPolicyRequest, caller: Caller) -> policies.SetPolicyResponse:
        hasher = self._repository.store.hasher_for(caller.namespace)
        with self._repository.database.writing() as connection:
            declared = self._repository.features.writing(connection).catalogue.declared_names
            version = set_policy(connection, hasher, caller.key_name, request.policy, declared)
        warnings = self._warnings(CompiledPolicy(policies.Policy(rules=request.policy.rules)), caller)
        return policies.SetPolicyResponse(version=version, warnings=warnings)

    def GetPolicy(self, request: policies.GetPolicyRequest, caller: Caller) -> policies.GetPolicyResponse:
        with self._repository.database.reading() as connection:
            found = get_policy(connection, caller.namespace, optional_field(request, "version"))
            hits = hits_by_rule(connection, caller.namespace, found.version)
        compiled = CompiledPolicy(found.policy)
        for key, rule in compiled.rules.items():
            found.rule_hits.add(name=rule.name, hits=min(hits.get(key, 0), 2**32 - 1))
        found.warnings.extend(self._warnings(compiled, caller))
        return found

    def CheckPolicy(self, request: policies.CheckPolicyRequest, caller: Caller) -> policies.CheckPolicyResponse:
        declared = [each.name for each in declared_now(self._repository.store)]
        found = policies.CheckPolicyResponse(problems=problems_with(request.policy, declared))
        found.features.extend(sorted((*FEATURE_NAMES, *declared, PROBABILITY)))
        if not found.problems:
            found.warnings.extend(self._warnings(CompiledPolicy(policies.Policy(rules=request.policy.rules)), caller))
        return found

    def BacktestPolicy(
        self, request: policies.BacktestPolicyRequest, caller: Caller
    ) -> policies.BacktestPolicyResponse:
        store, namespace = self._repository.store, caller.namespace
        with store.database.reading() as connection:
            in_force = store.policies.in_force(self._repository.features.reading(connection), namespace)
        draft = CompiledPolicy(request.policy, 0, store.hasher_for(namespace), in_force.declared)
        draft.check()
        # In this process, so that a backtest keeps no live payment waiting for a worker.
        scorer = Scorer(BundleCache(store.context).model(self.context.model.bundle.version))
        return PolicyTrial(store, scorer, namespace, in_force, draft).report(request.decisions or _BACKTESTED)

    def _warnings(self, policy: CompiledPolicy, caller: Caller) -> list[str]:
        signal, namespace = self._repository.store.context.signal, caller.namespace
        with self._repository.database.reading() as connection:
            reads_attributes = any(field.startswith(ATTRIBUTE) for field in policy.fields)
            recent = latest_decisions(connection, signal, namespace, _RECENT, now_micros()) if reads_attributes else []
            names = sorted({name for _, name in policy.list_tests})
            empty = [name for name in names if not stored_lists.has_items(connection, namespace, name)]
        seen = [decision.request.attributes.keys() for decision in recent]
        unseen = policy.warnings(seen, f"none of the last {len(recent):,} payments")
        return unseen + [f"a rule reads lists.{name}, which has no item" for name in empty]

    def ListPolicies(self, request: policies.ListPoliciesRequest, caller: Caller) -> policies.ListPoliciesResponse:
        before = int(request.page_token) if request.page_token else None
        with self._repository.database.reading() as connection:
            found = policy_history(connection, caller.namespace, before, request.page_size or _PAGE_SIZE)
        token = str(found[-1].version) if found and found[-1].version > 1 else ""
        return policies.ListPoliciesResponse(policies=found, next_page_token=token)

    def AddListItems(self, request: lists.AddListItemsRequest, caller: Caller) -> lists.AddListItemsResponse:
        hasher = self._repository.store.hasher_for(caller.namespace)
        with self._repository.database.writing() as connection:
            add = partial(stored_lists.add_items, connection, hasher, request.list, caller.key_name)
            return lists.AddListItemsResponse(results=receipts(request.items, lambda item: item, add))

    def RemoveListItems(self, request: lists.RemoveListItemsRequest, caller: Caller) -> lists.RemoveListItemsResponse:
        hasher, found = self._repository.store.hasher_for(caller.namespace), lists.RemoveListItemsResponse()
        with self._repository.database.writing() as connection:
            for item in request.items:
                if problem := problem_with(item):
                    found.results.add(error=error_message(problem))
                else:
                    found.results.add(removed=stored_lists.remove_item(connection, hasher, request.list, item.value))
        return found

    def ListLists(self, request: lists.ListListsRequest, caller: Caller) -> lists.ListListsResponse:
        with self._repository.database.reading() as connection:
            return lists.ListListsResponse(lists=stored_lists.list_summaries(connection, caller.namespace))

    def GetListItems(self, request: lists.GetListItemsRequest, caller: Caller) -> lists.GetListItemsResponse:
        after, size = key_from_hex(request.page_token) if request.page_token else None, request.page_size or _PAGE_SIZE
        with self._repository.database.reading() as connection:
            items = stored_lists.page_of_items(connection, caller.namespace, request.list, after, size + 1)
        token = items[size - 1].value.removeprefix(HASHED) if len(items) > size else ""
        return lists.GetListItemsResponse(items=items[:size], next_page_token=token)
