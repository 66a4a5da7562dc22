from types import SimpleNamespace

from benchside.journal import courtesy


def test_the_core_is_offered_less_often_once_somebody_keeps_it(monkeypatch):
    def offers(kept_s):
        clock = SimpleNamespace(now=1.0, offers=0, perf_counter=lambda: clock.now)

        def sched_yield():
            clock.now += kept_s
            clock.offers += 1

        monkeypatch.setattr(courtesy, "time", clock)
        monkeypatch.setattr(courtesy, "os", SimpleNamespace(sched_yield=sched_yield))
        monkeypatch.setattr(courtesy, "sys", SimpleNamespace(platform="linux"))
        writer = courtesy.Courtesy()
        for _ in range(500):
            clock.now += 0.001
            writer.offer_core()
        return clock.offers

    assert offers(kept_s=0.0003) == 500
    assert 2 <= offers(kept_s=0.004) <= 6
