// Sizing by risk: the lots that make the account's usual daily move the chosen percent.

#define VALUATION_TOLERANCE 0.03  // how far the closed bars' value of a point may be from the terminal's
#define VALUED_POINTS       10000 // the terminal rounds a profit to cents, so it is asked for a long move

// The balance before any trade of this bar, so that the order in which symbols tick changes nothing.
double SizingFunds(const long bar)
  {
   double balance = AccountInfoDouble(ACCOUNT_BALANCE);
   if(HistorySelect((datetime)bar, (datetime)((long)TimeCurrent() + WEEK_SECONDS)))
      for(int index = 0; index < HistoryDealsTotal(); index++)
        {
         PastDeal deal;
         ReadDeal(HistoryDealGetTicket(index), deal);
         if(!IsTransfer(deal))
            balance -= BalanceChange(deal);
        }
   double equity = AccountInfoDouble(ACCOUNT_EQUITY);
   return MathMax(equity * (1.0 - FUNDS_BAND), MathMin(equity * (1.0 + FUNDS_BAND), NormalizeDouble(balance, 8)));
  }

// The mean move from close to close.
double UsualPoints(const SymbolRecord &symbol, const MqlRates &rates[])
  {
   int moves = ArraySize(rates) - 1;
   double total = 0.0;
   for(int row = 1; row <= moves; row++)
      total += MathAbs(MathRound(rates[row].close / symbol.point) - MathRound(rates[row - 1].close / symbol.point));
   // A market that has gone still has not become safe.
   double least = MathRound(rates[moves].close / symbol.point) * symbol.member.least_move_percent / 100.0;
   return MathMax(total / moves, MathMax(LEAST_USUAL_POINTS, least));
  }

// The pair's last closed bar's close; 0 if the broker has no such pair, or its history is not there.
double LastClose(const string pair, const long bar)
  {
   string name = BrokersName(pair);
   MqlRates rates[];
   return name != "" && ReadClosedBars(name, bar, 1, rates) ? rates[0].close : 0.0;
  }

// The account's currency for one of the profit currency, by closed bars as in a backtest; 0 if they do not tell.
double ClosedRate(const SymbolRecord &symbol, const double own_close)
  {
   string currency = AccountInfoString(ACCOUNT_CURRENCY);
   string profit = SymbolInfoString(symbol.name, SYMBOL_CURRENCY_PROFIT);
   if(profit == currency)
      return 1.0;
   double inverse = own_close;
   if(SymbolInfoString(symbol.name, SYMBOL_CURRENCY_BASE) != currency)
      inverse = LastClose(currency + profit, symbol.progress.bar);
   return inverse > 0.0 ? 1.0 / inverse : LastClose(profit + currency, symbol.progress.bar);
  }

// What the terminal makes of a point on one lot at present prices; 0 if it cannot say.
double TerminalsPointValue(const SymbolRecord &symbol)
  {
   double lots = MathMax(LeastLots(symbol), FloorLots(symbol, MathMin(1.0, SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_MAX))));
   double price = symbol.tick.bid;
   double profit = 0.0;
   // The move ends at the present price, at which a pair with the account's currency as its base is converted.
   if(!OrderCalcProfit(ORDER_TYPE_SELL, symbol.name, lots, price + VALUED_POINTS * symbol.point, price, profit))
      return 0.0;
   return profit / lots / VALUED_POINTS;
  }

// Of one lot, in the account's currency; 0 if it is unknown. The terminal books the profit, so it has the last word.
double PointValue(const SymbolRecord &symbol, const double own_close)
  {
   double closed = SymbolInfoDouble(symbol.name, SYMBOL_TRADE_CONTRACT_SIZE) * symbol.point * ClosedRate(symbol, own_close);
   double terminals = TerminalsPointValue(symbol);
   if(terminals <= 0.0)
      return 0.0;
   return MathAbs(closed / terminals - 1.0) <= VALUATION_TOLERANCE ? closed : terminals;
  }

// The account's usual daily move, if each position were like one of the least lot in this symbol; 0 if it is unknown.
double LeastDailyMove(const SymbolRecord &symbol)
  {
   // Asking for more than "Max bars in chart" can fail whole.
   int moves = InTester() ? SIZING_BARS : (int)MathMin(SIZING_BARS, TerminalInfoInteger(TERMINAL_MAXBARS) - 2);
   MqlRates rates[];
   int count = CopyRates(symbol.name, MODEL_TIMEFRAME, 1, moves + 1, rates);
   if(count < 2)
      return 0.0;
   return MODEL_RISK_MOVES * UsualPoints(symbol, rates) * PointValue(symbol, rates[count - 1].close) * LeastLots(symbol);
  }

// In the account's currency, for the least lot. False if the terminal cannot say.
bool LeastMargin(const SymbolRecord &symbol, double &margin)
  {
   // The terminal rounds to cents, so it is asked about many.
   double lots = FloorLots(symbol, SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_MAX));
   if(lots <= 0.0 || !OrderCalcMargin(ORDER_TYPE_BUY, symbol.name, lots, symbol.tick.bid, margin))
      return false;
   margin *= LeastLots(symbol) / lots;
   return true;
  }

void SayTooSmall(SymbolRecord &symbol, const double needed)
  {
   Refuse(symbol, symbol.tick, "size below the least lot");
   if(!symbol.said_too_small)
      SayAloud("GoExplore opens no " + symbol.name + " position while its least lot, " + LotsText(LeastLots(symbol))
               + ", is too large for a usual daily move of " + DoubleToString(RiskPercent(), 2)
               + "%. It needs a deposit of " + DoubleToString(MathCeil(needed), 0) + " "
               + AccountInfoString(ACCOUNT_CURRENCY) + ", or a higher percent.");
   symbol.said_too_small = true;
  }

// The lots of a side that opens; 0 for no order.
double OpeningLots(SymbolRecord &symbol)
  {
   double least_move = LeastDailyMove(symbol);
   double margin = 0.0;
   if(least_move <= 0.0 || !LeastMargin(symbol, margin))
     {
      symbol.size_fault = "The terminal gives no profit or margin for it, so no position can be sized.";
      Refuse(symbol, symbol.tick, "size unknown");
      return 0.0;
     }
   symbol.size_fault = "";
   double funds = SizingFunds(symbol.progress.bar);
   double wanted = funds * RiskPercent() / 100.0 / least_move;
   if(wanted < LEAST_LOT_SHARE)
     {
      SayTooSmall(symbol, LEAST_LOT_SHARE * least_move * 100.0 / RiskPercent());
      return 0.0;
     }
   double count = MathFloor(wanted + 0.5);
   if(margin > 0.0)
      count = MathMin(count, MathMax(1.0, MathFloor(funds * MARGIN_SHARE / MODEL_RISK_POSITIONS / margin)));
   return FloorLots(symbol, MathMin(count * LeastLots(symbol), SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_MAX)));
  }

// A side keeps the lots that it opened with, but not what a late fill has added to its `earlier` target.
double KeptLots(const SymbolRecord &symbol, const bool is_long, const Sizes &earlier)
  {
   double held = HeldLots(symbol, is_long);
   double target = is_long ? earlier.long_lots : earlier.short_lots;
   return target > 0.0 ? MathMin(held, target) : held;
  }

// A position is all or nothing.
void SizeTargetByRisk(SymbolRecord &symbol, const Sizes &earlier)
  {
   int net_units = symbol.progress.long_units - symbol.progress.short_units;
   double lots = net_units == 0 ? 0.0 : KeptLots(symbol, net_units > 0, earlier);
   if(net_units != 0 && lots == 0.0)
      lots = OpeningLots(symbol);
   symbol.sizes.long_lots = net_units > 0 ? lots : 0.0;
   symbol.sizes.short_lots = net_units < 0 ? lots : 0.0;
  }
