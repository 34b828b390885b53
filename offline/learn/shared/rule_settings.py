"""The settings that state a trader's own rule. A learner takes one by extending them."""

from typing import TYPE_CHECKING, Any

from pydantic import field_validator

from offline.core.errors import UserError
from offline.core.settings import CommonSettings, setting

if TYPE_CHECKING:
    from offline.features.rule import Rule


class RuleSettings(CommonSettings):
    long: str | None = setting(None, "Be long while this holds, as in 'sma(close, 20) > sma(close, 100)'")
    short: str | None = setting(None, "Be short while this holds")
    hold_bars: int = setting(1, "Stay in until this many bars after the condition last held", ge=1, le=4000)
    reopen: bool = setting(
        True,
        "After a stop, a target or a limit, open again if the rule still asks; off waits for a new signal",
    )
    parameters: dict[str, int | float] = setting(
        {}, "Values of the names in the rule, as fast=20,slow=100; repeatable", unset="none"
    )

    @field_validator("parameters", mode="before")
    @classmethod
    def _read_numbers(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {name: _number(name, value) for name, value in values.items()}

    @property
    def has_rule(self) -> bool:
        return self.long is not None or self.short is not None

    def require_agreement(self) -> None:
        super().require_agreement()
        parts = {
            "--hold-bars": self.hold_bars > 1,
            "--parameters": self.parameters,
            "--no-reopen": not self.reopen,
        }
        for option, is_given in parts.items():
            if is_given and not self.has_rule:
                raise UserError(f"{option} works with a rule only, which needs --long, --short or both.")

    def rule(self) -> "Rule":
        """It loads torch. Raises a `UserError` that names the first fault."""
        from offline.features.rule import Rule

        return Rule.read(self.long, self.short, self.hold_bars, self.parameters, self.reopen)


def _number(name: str, value: Any) -> int | float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, not {value!r}") from None
    return int(number) if number.is_integer() else number
