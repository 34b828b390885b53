"""Walk forward: retrain at each step, trade the next bars, and judge all those bars together."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from offline.core.errors import UserError
from offline.core.progress import Progress, silent
from offline.core.settings import CommonSettings
from offline.judge import ledger as ledgers
from offline.judge import split
from offline.judge.runs import ModelRun, bar_profits, by_day
from offline.judge.variants import MOST_RULES, MOST_VARIANTS, best, combinations, overfitting_probability
from offline.learn.shared.settings import Settings, usable_variants
from offline.market.basket import Markets, as_markets, left_out_note
from offline.market.market import Market
from offline.market.period import Moment
from offline.model.backtest import all_rules_on, trained_span
from offline.model.folder import Model
from offline.tester.run import run_decisions
from offline.workflows import FOLDS, SEEDS, jobs
from offline.workflows.folds import TESTED_SHARE, Step, fold_spans, judged_folds, require_counts
from offline.workflows.identity import market_key
from offline.workflows.jobs import Done, Job
from offline.workflows.orders import require_possible_orders
from offline.workflows.result import Result
from offline.workflows.sweep import can_be_swept, sweep
from offline.workflows.train import all_context_gaps, recipe_of
from offline.workflows.workers import Workers, workers_for


def validate(
    market: Markets | Sequence[Market],
    settings: CommonSettings | None = None,
    test_from: Moment = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    folds: int = FOLDS,
    seeds: int = SEEDS,
    workers: int | None = None,
    scheduler: str | None = None,
    ledger: Path | str | None = None,
    cache: Path | str | None = None,
    progress: Progress = silent,
) -> Result:
    """The verdict and backtest of the stitched folds, with a model refitted on all of `market`.

    The curve is that of the median seed, counting up from `settings.seed`, so that no lucky seed is judged.
    Finished jobs are kept in the folder `cache`, if given. `ledger` is as for `train`.
    """
    market, settings, vary = as_markets(market), Settings.of(settings), vary or {}
    require_counts(folds, seeds)
    if workers is not None and (scheduler or workers < 1):
        raise UserError("--workers counts local processes: give at least 1, and not with --scheduler.")
    variants = variants_of(settings, vary)
    for variant in {(each.learner, each.common_values()): each for each in variants}.values():
        require_possible_orders(market, variant)
    ledger_folder = Path(ledger).resolve() if ledger else None
    ledgers.require_usable(ledger_folder)
    gaps = all_context_gaps(market, watched_by(variants))
    if not (has_seed := any(each.chosen_learner.has_seed and not each.has_rule for each in variants)):
        seeds = 1
    if not any(each.chosen_learner.has_seed for each in variants):
        workers = workers or (None if scheduler else 1)  # a process takes longer to start than these fits
    seed_list = [(settings.seed + step) % 2**31 for step in range(seeds)]
    start = Model.load(settings.init) if settings.init else None
    ancestor = start.manifest if start else None
    first = split.first_held_out(market, test_from, TESTED_SHARE, ancestor)
    is_swept = can_be_swept(variants[0], list(vary))
    rehearsals = int(len(variants) > 1 and not is_swept)
    purged_bars = max(each.lifetime_bars for each in variants)
    spans = fold_spans(first, len(market), folds, rehearsals, purged_bars)
    parts = _tested_parts(market, variants, spans)
    held_out, left_out = _held_out(market, [parts[span] for span in spans[rehearsals:]])
    candidates, overfitting = [variants] * (len(spans) + 1), None  # of each span, and of the refit
    if is_swept:
        swept, overfitting = sweep(market, variants, [span.start for span in spans], progress)
        candidates = [[variant] for variant in swept]
    grid = [
        [[_job(variant, seed, span) for seed in seed_list] for variant in own]
        for span, own in zip(spans, candidates[:-1], strict=True)
    ]
    data_key = market_key(market)

    with workers_for(market, start, workers, scheduler) as pool:
        finish = _finisher(pool, data_key, Path(cache) if cache else None, progress)
        # With nothing to choose, the refit need not wait for the folds.
        early = [] if rehearsals else [Job(candidates[-1][0], len(market))]
        done = finish("Folds", [*early, *(job for fold in grid for variant in fold for job in variant)])

        def tested(job: Job) -> ModelRun:
            return _replayed(done[job], job.tested_part(market), parts[job.tested])

        choices = [0] * (folds + 1)
        if rehearsals:
            daily = [np.column_stack([_mean_days(map(tested, each)) for each in fold]) for fold in grid]
            choices = [best(np.concatenate(daily[:past])) for past in range(1, len(daily) + 1)]
            overfitting = overfitting_probability(np.concatenate(daily[1:]))
        refit = Job(candidates[-1][choices[-1]], len(market))
        model = (done.get(refit) or finish("Refit on all bars", [refit])[refit]).model
        chosen = [fold[choice] for fold, choice in zip(grid[rehearsals:], choices[:-1], strict=True)]
        fold_jobs = [job for job, *_ in chosen]
        typed = [
            dataclasses.replace(job, settings=job.settings.as_typed() or job.settings) for job in fold_jobs
        ]
        if improves := typed != fold_jobs:
            done |= finish("Your rule as typed", typed)
    model = Model.of([each for each in model.members if each.manifest.symbol in split.symbols_of(held_out)])

    by_seed = [[tested(job) for job in own] for own in zip(*chosen, strict=True)]
    steps = [Step(market.time(job.trained_bars - 1), job.settings.values_of(vary)) for job in fold_jobs]
    model = split.inherit(model.amended(settings=refit.settings, assumptions=market.assumptions), ancestor)
    result = judged_folds(model, held_out, steps, by_seed, seed_list if has_seed else None)
    if improves:
        result = result.beside(judged_folds(model, held_out, steps, [list(map(tested, typed))], None))
    judgement = dataclasses.replace(
        result.judgement, seen_bars=len(trained_span(held_out, ancestor)), overfitting_probability=overfitting
    )
    varied = {name: list(values) for name, values in vary.items()}
    recipe = recipe_of("validate", market, settings, test_from, vary=varied, folds=folds, seeds=seeds)
    result = dataclasses.replace(result, judgement=judgement, ledger_folder=ledger_folder, recipe=recipe)
    return result.noting([*left_out, *gaps]).counted()


def variants_of(settings: Settings, vary: Mapping[str, Sequence[Any]]) -> list[Settings]:
    changes = combinations(vary, MOST_RULES if can_be_swept(settings, list(vary)) else MOST_VARIANTS)
    return usable_variants(settings, vary, [settings.varied(change) for change in changes])


def watched_by(variants: Iterable[Settings]) -> list[str]:
    """No parameter changes which symbols a rule names."""
    distinct = {(each.context, each.feature, each.long, each.short): each for each in variants}
    return list(dict.fromkeys(symbol for each in distinct.values() for symbol in each.watched))


def _tested_parts(
    markets: Markets, variants: Sequence[Settings], spans: Sequence[range]
) -> dict[range, Markets]:
    """A symbol joins once every variant can train on it in that fold and all later ones, so its test has no hole."""
    by_lifetime = {each.lifetime_bars: each for each in variants}
    symbols, parts = set(split.symbols_of(split.trainable(markets))), {}
    for span in reversed(spans):
        for variant in by_lifetime.values():
            symbols &= set(split.symbols_of(_job(variant, 0, span).training_part(markets)))
        parts[span] = split.only(markets.slice(span.start, span.stop), symbols)
    return parts


def _held_out(markets: Markets, parts: Sequence[Markets]) -> tuple[Markets, list[str]]:
    """All the bars that the folds test, and a sentence for each symbol that none does."""
    tested, notes = [], list(markets.left_out)
    if not all(part.markets for part in parts):
        raise UserError("In some fold no symbol has both earlier bars and bars to test. Give a later --from.")
    for market in markets.markets:
        if pieces := [each for part in parts for each in part.markets if each.symbol == market.symbol]:
            tested.append(dataclasses.replace(market, first=pieces[0].first, stop=pieces[-1].stop))
        else:
            notes.append(left_out_note(market, "no fold can both train on it and test it. Sync more"))
    return markets.holding(tested), notes


def _replayed(done: Done, decided: Markets, part: Markets) -> ModelRun:
    """`part` is those symbols of `decided` that every variant has."""
    ends = np.cumsum([len(market) for market in decided.markets])
    by_symbol = dict(zip(split.symbols_of(decided), np.split(done.decisions, ends[:-1]), strict=True))
    rules = all_rules_on(part, done.model)
    result = run_decisions(part, rules, [by_symbol[symbol] for symbol in split.symbols_of(part)])
    return ModelRun.of(part, rules, result, done.model)


def _job(variant: Settings, seed: int, span: range) -> Job:
    """Training stops one position's lifetime short of the test, so nothing learned from reaches into it."""
    return Job(variant.replace(seed=seed), span.start - variant.lifetime_bars, span)


def _finisher(
    pool: Workers, data_key: str, cache: Path | None, progress: Progress
) -> Callable[[str, list[Job]], dict[Job, Done]]:
    def finish(stage: str, wanted: list[Job]) -> dict[Job, Done]:
        folders = {job: cache / job.name(data_key) for job in wanted} if cache else {}
        done = {job: found for job, folder in folders.items() if (found := jobs.kept(folder))}
        progress(stage, len(done), len(wanted))
        # Longest first, so that no core is left with a long one at the end.
        if left := sorted((job for job in wanted if job not in done), key=lambda job: -job.trained_bars):
            for job, result in pool(left):
                done[job] = result
                if folders:
                    jobs.keep(folders[job], result)
                progress(stage, len(done), len(wanted))
        return done

    return finish


def _mean_days(seeds: Iterable[ModelRun]) -> np.ndarray:
    return np.mean([by_day(each.market, bar_profits(each.without_target.backtest)) for each in seeds], axis=0)
