"""An option that is given twice is refused, where the parser would keep the last in silence."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class OnceOnly(TyperCommand):
    """A command whose options may each be given once, unless they are lists."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count == 1 or not isinstance(option, TyperOption) or option.multiple:
                continue
            if not option.is_flag:
                ctx.fail(f"{option.opts[0]} is given {count} times, and takes one value. Keep one.")
            if set(option.opts) & set(args) and set(option.secondary_opts) & set(args):
                ctx.fail(f"{option.opts[0]} and {option.secondary_opts[0]} contradict each other. Keep one.")
        return super().parse_args(ctx, args)
