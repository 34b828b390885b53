// The next order that brings the positions closer to the target.

struct PlannedOrder
  {
   bool              buy;
   bool              opens;  // it opens, adds or reverses
   double            lots;
   ulong             ticket; // of the position that it reduces, else 0
  };

void SetTarget(const double long_units, const double short_units)
  {
   int longs = (int)MathMax(0.0, MathMin(g_max_units, MathRound(long_units)));
   int shorts = (int)MathMax(0.0, MathMin(g_max_units, MathRound(short_units)));
   int hedged = MODEL_NETTING || AccountIsNetting() ? (int)MathMin(longs, shorts) : 0;
   g_state.long_units = longs - hedged;
   g_state.short_units = shorts - hedged;
   g_state.may_buy = true;
   g_state.may_sell = true;
   g_state.working = true;
   g_cuts_back = false;
   g_has_surplus = false;
  }

double TargetLots(const bool is_long)
  {
   return MathMin(g_max_units, is_long ? g_state.long_units : g_state.short_units) * g_unit_lots;
  }

bool MayOpen(const bool buy)
  {
   return g_fault == "" && !g_unclaimed_position && (buy ? g_state.may_buy : g_state.may_sell);
  }

// Volume is rounded down, never up; what the broker's minimum does not allow is left undone.
bool SizeOrder(const double lots, PlannedOrder &order)
  {
   order.lots = FloorLots(MathMin(lots, SymbolInfoDouble(_Symbol, SYMBOL_VOLUME_MAX)));
   return order.lots > 0.0 && order.lots >= SymbolInfoDouble(_Symbol, SYMBOL_VOLUME_MIN) - LOT_TOLERANCE;
  }

bool PlanCloseOf(const Holding &holding, const double surplus, PlannedOrder &order)
  {
   order.buy = !holding.is_long;
   order.opens = false;
   order.ticket = holding.ticket;
   if(SizeOrder(MathMin(surplus, holding.lots), order))
      return true;
   order.lots = holding.lots; // a whole position can be closed however small it is
   return surplus > holding.lots - LOT_TOLERANCE;
  }

bool PlanClose(const bool is_long, PlannedOrder &order)
  {
   for(int index = 0; index < ArraySize(g_held); index++)
      if(g_held[index].is_long == is_long)
         return PlanCloseOf(g_held[index], HeldLots(is_long) - TargetLots(is_long), order);
   return false;
  }

bool PlanOpen(const bool buy, PlannedOrder &order)
  {
   // On a netting account one order closes the other side and opens this one.
   double opposite = AccountIsNetting() ? HeldLots(!buy) : 0.0;
   double missing = TargetLots(buy) - HeldLots(buy);
   order.buy = buy;
   order.opens = true;
   order.ticket = 0;
   return MayOpen(buy) && missing > LOT_TOLERANCE && SizeOrder(opposite + missing, order)
          && order.lots > opposite + LOT_TOLERANCE;
  }

bool PlanAnyClose(PlannedOrder &order)
  {
   return PlanClose(true, order) || PlanClose(false, order);
  }

bool PlanAnyOpen(PlannedOrder &order)
  {
   return PlanOpen(true, order) || PlanOpen(false, order);
  }

bool PlanOrder(PlannedOrder &order)
  {
   if(AccountIsNetting())
      return PlanAnyOpen(order) || PlanAnyClose(order);
   return PlanAnyClose(order) || PlanAnyOpen(order);
  }

double FillPrice(const bool buy, const MqlTick &tick)
  {
   return buy ? tick.ask : tick.bid;
  }

// The level `percent` of the entry price above it (side 1) or below it (side -1); 0 for none.
// It is moved out to the nearest distance that the broker accepts.
double ProtectiveLevel(const bool buy, const double price, const MqlTick &tick, const int side, const double percent)
  {
   if(percent == 0.0)
      return 0.0;
   double entry = MathRound(price / _Point);
   double level = entry + side * MathFloor(entry * percent / 100.0 + 0.5);
   double gap = MathMax(1.0, (double)SymbolInfoInteger(_Symbol, SYMBOL_TRADE_STOPS_LEVEL));
   double nearest = MathRound(FillPrice(!buy, tick) / _Point) + side * gap;
   double step = MathMax(1.0, MathRound(SymbolInfoDouble(_Symbol, SYMBOL_TRADE_TICK_SIZE) / _Point));
   if(side > 0)
      return NormalizeDouble(MathCeil(MathMax(level, nearest) / step) * step * _Point, _Digits);
   return NormalizeDouble(MathFloor(MathMin(level, nearest) / step) * step * _Point, _Digits);
  }

double StopLossFor(const bool buy, const double price, const MqlTick &tick)
  {
   return ProtectiveLevel(buy, price, tick, buy ? -1 : 1, MODEL_STOP_LOSS_PERCENT);
  }

double TakeProfitFor(const bool buy, const double price, const MqlTick &tick)
  {
   return ProtectiveLevel(buy, price, tick, buy ? 1 : -1, MODEL_TAKE_PROFIT_PERCENT);
  }
