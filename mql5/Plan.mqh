// The next order that brings the positions closer to the target.

struct PlannedOrder
  {
   bool              buy;
   bool              opens;  // it opens, adds or reverses
   double            lots;
   ulong             ticket; // of the position that it reduces, else 0
  };

void SetTarget(SymbolRecord &symbol, const double long_units, const double short_units)
  {
   int longs = (int)MathMax(0.0, MathMin(symbol.max_units, MathRound(long_units)));
   int shorts = (int)MathMax(0.0, MathMin(symbol.max_units, MathRound(short_units)));
   int hedged = MODEL_NETTING || AccountIsNetting() ? (int)MathMin(longs, shorts) : 0;
   symbol.progress.long_units = longs - hedged;
   symbol.progress.short_units = shorts - hedged;
   symbol.sizes.long_lots = symbol.progress.long_units * symbol.unit_lots;
   symbol.sizes.short_lots = symbol.progress.short_units * symbol.unit_lots;
   symbol.progress.may_buy = true;
   symbol.progress.may_sell = true;
   symbol.progress.working = true;
   symbol.cuts_back = false;
   symbol.has_surplus = false;
  }

double TargetLots(const SymbolRecord &symbol, const bool is_long)
  {
   // A symbol can join a halted account with a target that it saved elsewhere.
   if(LimitIsReached())
      return 0.0;
   if(SizedByRisk())
      return is_long ? symbol.sizes.long_lots : symbol.sizes.short_lots;
   double units = MathMin(symbol.max_units, is_long ? symbol.progress.long_units : symbol.progress.short_units);
   return FloorLots(symbol, units * symbol.unit_lots);
  }

bool MayOpen(const SymbolRecord &symbol, const bool buy)
  {
   return symbol.fault == "" && !symbol.unclaimed_position && (buy ? symbol.progress.may_buy : symbol.progress.may_sell);
  }

// Volume is rounded down, never up; what the broker's minimum does not allow is left undone.
bool SizeOrder(const SymbolRecord &symbol, const double lots, PlannedOrder &order)
  {
   order.lots = FloorLots(symbol, MathMin(lots, SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_MAX)));
   return order.lots > 0.0 && order.lots >= SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_MIN) - LOT_TOLERANCE;
  }

bool PlanCloseOf(const SymbolRecord &symbol, const Holding &holding, const double surplus, PlannedOrder &order)
  {
   order.buy = !holding.is_long;
   order.opens = false;
   order.ticket = holding.ticket;
   if(SizeOrder(symbol, MathMin(surplus, holding.lots), order))
      return true;
   order.lots = holding.lots; // a whole position can be closed however small it is
   return surplus > holding.lots - LOT_TOLERANCE;
  }

bool PlanClose(const SymbolRecord &symbol, const bool is_long, PlannedOrder &order)
  {
   for(int index = 0; index < ArraySize(symbol.held); index++)
      if(symbol.held[index].is_long == is_long)
         return PlanCloseOf(symbol, symbol.held[index], HeldLots(symbol, is_long) - TargetLots(symbol, is_long), order);
   return false;
  }

bool PlanOpen(const SymbolRecord &symbol, const bool buy, PlannedOrder &order)
  {
   // On a netting account one order closes the other side and opens this one.
   double opposite = AccountIsNetting() ? HeldLots(symbol, !buy) : 0.0;
   double missing = TargetLots(symbol, buy) - HeldLots(symbol, buy);
   order.buy = buy;
   order.opens = true;
   order.ticket = 0;
   return MayOpen(symbol, buy) && missing > LOT_TOLERANCE && SizeOrder(symbol, opposite + missing, order)
          && order.lots > opposite + LOT_TOLERANCE;
  }

bool PlanAnyClose(const SymbolRecord &symbol, PlannedOrder &order)
  {
   return PlanClose(symbol, true, order) || PlanClose(symbol, false, order);
  }

bool PlanAnyOpen(const SymbolRecord &symbol, PlannedOrder &order)
  {
   return PlanOpen(symbol, true, order) || PlanOpen(symbol, false, order);
  }

bool PlanOrder(const SymbolRecord &symbol, PlannedOrder &order)
  {
   if(AccountIsNetting())
      return PlanAnyOpen(symbol, order) || PlanAnyClose(symbol, order);
   return PlanAnyClose(symbol, order) || PlanAnyOpen(symbol, order);
  }

double FillPrice(const bool buy, const MqlTick &tick)
  {
   return buy ? tick.ask : tick.bid;
  }

// The level `percent` of the entry price above it (side 1) or below it (side -1); 0 for none.
// It is moved out to the nearest distance that the broker accepts.
double ProtectiveLevel(const SymbolRecord &symbol, const bool buy, const double price, const MqlTick &tick,
                       const int side, const double percent)
  {
   if(percent == 0.0 || symbol.point <= 0.0)
      return 0.0;
   double entry = MathRound(price / symbol.point);
   double level = entry + side * MathFloor(entry * percent / 100.0 + 0.5);
   double gap = MathMax(1.0, (double)SymbolInfoInteger(symbol.name, SYMBOL_TRADE_STOPS_LEVEL));
   double nearest = MathRound(FillPrice(!buy, tick) / symbol.point) + side * gap;
   double step = MathMax(1.0, MathRound(SymbolInfoDouble(symbol.name, SYMBOL_TRADE_TICK_SIZE) / symbol.point));
   if(side > 0)
      return NormalizeDouble(MathCeil(MathMax(level, nearest) / step) * step * symbol.point, symbol.digits);
   return NormalizeDouble(MathFloor(MathMin(level, nearest) / step) * step * symbol.point, symbol.digits);
  }

double StopLossFor(const SymbolRecord &symbol, const bool buy, const double price, const MqlTick &tick)
  {
   return ProtectiveLevel(symbol, buy, price, tick, buy ? -1 : 1, symbol.member.stop_loss_percent);
  }

double TakeProfitFor(const SymbolRecord &symbol, const bool buy, const double price, const MqlTick &tick)
  {
   return ProtectiveLevel(symbol, buy, price, tick, buy ? 1 : -1, symbol.member.take_profit_percent);
  }
