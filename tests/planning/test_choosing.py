from etlmgmt_spark.planning.choosing import Chooser
from etlmgmt_spark.planning.item import Outcome, Proposal
from etlmgmt_spark.planning.together import Together


def test_the_budget_that_a_quick_refusal_gives_back_goes_to_the_next():
    def finalise(proposals):
        return [
            [Outcome(p, "", reasons=("No.",)) if p.worth > 2 else Outcome(p, "", evidence="Same.")]
            for p in proposals
        ]

    proposals = [Proposal("merge", (f"a{n}", f"b{n}"), worth=n) for n in (3, 2, 1)]
    steps = {id_: 10 for proposal in proposals for id_ in proposal.workflow_ids}
    chooser = Chooser(finalise, Together(lambda _: set()), {"merge": 1}, steps, 15, {})
    chooser.choose(proposals)
    assert ([*chooser.items], chooser.beyond_budget) == ([proposals[1].id], {proposals[2].id})
