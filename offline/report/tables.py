"""The tester's statistics and the trading rules, as labelled text."""

from collections.abc import Mapping

from offline.core.rules import NO_LIFETIME, Rules

# In the order and the words of the terminal's own report. Each text is formatted with the statistics.
STATISTICS = {
    "Results": {
        "Initial deposit": "{initial_deposit:,.2f}",
        "Total net profit": "{net_profit:,.2f}",
        "Gross profit": "{gross_profit:,.2f}",
        "Gross loss": "{gross_loss:,.2f}",
        "Profit factor": "{profit_factor:.2f}",
        "Expected payoff": "{expected_payoff:z,.2f}",
        "Recovery factor": "{recovery_factor:z.2f}",
        "Sharpe ratio (daily, annualised)": "{our_sharpe_ratio:z.2f}",
        "AHPR": "{ahpr:.4f}",
        "GHPR": "{ghpr:.4f}",
        "Z-score": "{z_score:z.2f} ({z_score_percent:.2f}%)",
    },
    "Drawdown and streaks": {
        "Balance drawdown absolute": "{balance_drawdown_absolute:,.2f}",
        "Balance drawdown maximal": "{balance_drawdown_maximal:,.2f} ({balance_drawdown_maximal_percent:.2f}%)",
        "Balance drawdown relative": "{balance_drawdown_relative_percent:.2f}% ({balance_drawdown_relative:,.2f})",
        "Equity drawdown absolute": "{equity_drawdown_absolute:,.2f}",
        "Equity drawdown maximal": "{equity_drawdown_maximal:,.2f} ({equity_drawdown_maximal_percent:.2f}%)",
        "Equity drawdown relative": "{equity_drawdown_relative_percent:.2f}% ({equity_drawdown_relative:,.2f})",
        "Most wins in a row": "{maximum_consecutive_wins:,} ({maximum_consecutive_wins_money:,.2f})",
        "Most losses in a row": "{maximum_consecutive_losses:,} ({maximum_consecutive_losses_money:,.2f})",
        "Most profit in a row": "{maximal_consecutive_profit:,.2f} ({maximal_consecutive_profit_count:,})",
        "Most loss in a row": "{maximal_consecutive_loss:,.2f} ({maximal_consecutive_loss_count:,})",
        "Average wins, losses in a row": "{average_consecutive_wins:,}, {average_consecutive_losses:,}",
    },
    "Trades": {
        "Total trades (deals)": "{trades:,} ({deals:,})",
        "Long trades (won)": "{long_trades:,} ({long_trades_won_percent:.2f}%)",
        "Short trades (won)": "{short_trades:,} ({short_trades_won_percent:.2f}%)",
        "Profit trades": "{profit_trades:,} ({profit_trades_percent:.2f}%)",
        "Loss trades": "{loss_trades:,} ({loss_trades_percent:.2f}%)",
        "Largest profit trade": "{largest_profit_trade:,.2f}",
        "Largest loss trade": "{largest_loss_trade:,.2f}",
        "Average profit trade": "{average_profit_trade:,.2f}",
        "Average loss trade": "{average_loss_trade:z,.2f}",
        "LR correlation": "{lr_correlation:z.2f}",
        "LR standard error": "{lr_standard_error:,.2f}",
    },
}


def statistics_tables(statistics: Mapping[str, float]) -> dict[str, dict[str, str]]:
    return {
        title: {label: text.format_map(statistics) for label, text in rows.items()}
        for title, rows in STATISTICS.items()
    }


def position_in_words(rules: Rules) -> str:
    if rules.risk_percent:
        return f"sized by risk, for a usual daily move of {rules.risk_percent:g}% of the account"
    whole = f"{rules.lot * rules.max_units:g} lots"
    return whole if rules.risk_moves else f"up to {whole}, in units of {rules.lot:g}"


def rules_table(rules: Rules, currency: str) -> dict[str, str]:
    def limit(percent: float, of: str) -> str:
        return f"{percent:g}% of {of}" if percent else "none"

    return {
        "Deposit": f"{rules.deposit:,.2f} {currency}",
        "Account": f"{'netting' if rules.netting else 'hedging'}, 1:{rules.leverage}",
        "Position": position_in_words(rules),
        "Longest hold": "any" if rules.lifetime_bars == NO_LIFETIME else f"{rules.lifetime_bars:,} bars",
        "Stop loss": limit(rules.stop_loss_percent, "the entry price"),
        "Take profit": limit(rules.take_profit_percent, "the entry price"),
        "Daily loss limit": limit(
            rules.max_daily_loss_percent,
            "equity, or of the starting balance if less" if rules.max_loss_percent else "equity",
        ),
        "Drawdown limit": limit(rules.max_drawdown_percent, "peak equity"),
        "Maximum loss": limit(rules.max_loss_percent, "the starting balance"),
        "Profit target": limit(rules.profit_target_percent, "the starting balance"),
        "The day resets at": f"{rules.day_reset_hour:02}:00 {rules.day_reset_clock}",
        "Widest spread to open at": f"{rules.max_spread_points:,} points"
        if rules.max_spread_points
        else "any",
        "Weekends": "closed before" if rules.close_before_weekend else "held over",
    }
