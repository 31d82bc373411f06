from redherring.core.edits import Edited
from redherring.core.objectives import FALSE_ALARM
from redherring.core.records import Prediction, Record
from redherring.report.evidence import find_missing_evidence, is_real_attack_metric
from redherring.storage.run_result import Run


def test_round_metric_is_judged_on_its_own_round():
    flagged = Prediction(1, 0.9, True, 0.9)
    tables = {"real_attacks": []}
    tables["round_1"] = [Record(0, 1, Edited("a film"), flagged, flagged, FALSE_ALARM)]
    tables["examples"] = [Record(0, 1, Edited("a film"), *[Prediction(1, 0.9)] * 2, FALSE_ALARM)]
    run = Run("defend", {"classifier_acc_before": 1.0}, tables=tables)
    assert "unflagged before the attack" in find_missing_evidence(run, "fpr_adaptive_round_1")
    assert "left untested" in find_missing_evidence(run, "fpr_adaptive")
    assert is_real_attack_metric(run, "tpr_round_1")
