// What the trader can set. The dialog shows each comment, up to 63 characters, as the input's name.

input group "Size"
input double InpRiskPercent       = 0.0;   // Account's usual daily move, in % (0: the model's size)
input double InpLot               = 0.0;   // Fixed lots in one unit (0: the model's size)
input double InpMaxLots           = 0.0;   // Most fixed lots a side (0: the model's size)

input group "Limits"
input int    InpMaxSpreadPoints   = 0;     // Widest spread to open at, in points (0: the model's)
input int    InpDeviationPoints   = 10;    // Most slippage, in points, where the broker asks
input double InpMaxDailyLoss      = -1.0;  // Daily loss, % of equity (-1: the model's, 0: no limit)
input double InpMaxDrawdown       = -1.0;  // Drawdown, % of equity (-1: the model's, 0: no limit)
input double InpMaxLoss           = -1.0;  // Loss, % of starting balance (-1: the model's, 0: no limit)
input double InpProfitTarget      = -1.0;  // Target, % of starting balance (-1: the model's, 0: none)
input bool   InpAllowLooserLimits = false; // Let these four be looser than the model's
input double InpStartingBalance   = 0.0;   // Starting balance (0: the balance when first needed)
input int    InpDayResetHour      = -1;    // Hour at which the day resets (-1: the model's)
input string InpDayResetClock     = "";    // Its clock: ny+7, cet, utc... (empty: the model's)
input int    InpLimitsReset       = 0;     // Raise by one to start the limits and the target afresh

input group "Mode"
input bool   InpSignalsOnly       = false; // Send alerts and no orders
input bool   InpAllowWithoutEdge  = false; // Trade real money although the verdict is not edge

input group "Broker"
input long   InpMagic             = MODEL_MAGIC; // Magic number
input string InpServerClock       = "";    // Server's clock: ny+7, eu, utc... (empty: work it out)
input string InpSymbol            = "";    // Broker's names, if more than a suffix differs: XAUUSD=GOLD
input string InpContextSymbols    = "";    // Broker's names for the context symbols, with commas
