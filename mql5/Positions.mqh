// The EA's own positions: this symbol and this magic number, oldest first.

struct Holding
  {
   ulong             ticket;
   long              identifier;
   long              time;
   bool              is_long;
   double            lots;
   double            price;
   double            stop_loss;
   double            take_profit;
   double            profit;
  };

Holding g_held[];
bool    g_foreign_position = false; // on a netting account, where any order of ours would change it

void InsertHolding(const Holding &holding)
  {
   int at = ArraySize(g_held);
   ArrayResize(g_held, at + 1);
   while(at > 0 && (g_held[at - 1].time > holding.time
                    || (g_held[at - 1].time == holding.time && g_held[at - 1].identifier > holding.identifier)))
     {
      g_held[at] = g_held[at - 1];
      at--;
     }
   g_held[at] = holding;
  }

// False if the terminal's list is not there yet, or changed while it was being read.
bool ReadPositions()
  {
   if(InpSignalsOnly)
      return true; // g_held is what has been signalled
   ArrayResize(g_held, 0);
   g_foreign_position = false;
   int total = PositionsTotal();
   if(total == 0 && !InTester() && OrdersTotal() == 0 && AccountInfoDouble(ACCOUNT_MARGIN) > 0.0)
      return false; // margin is in use, so the list has yet to arrive
   for(int index = 0; index < total; index++)
     {
      ulong ticket = PositionGetTicket(index);
      if(ticket == 0)
         return false;
      if(PositionGetString(POSITION_SYMBOL) != _Symbol)
         continue;
      if(PositionGetInteger(POSITION_MAGIC) != InpMagic)
        {
         g_foreign_position = AccountIsNetting();
         continue;
        }
      Holding holding;
      ZeroMemory(holding);
      holding.ticket = ticket;
      holding.identifier = PositionGetInteger(POSITION_IDENTIFIER);
      holding.time = PositionGetInteger(POSITION_TIME);
      holding.is_long = PositionGetInteger(POSITION_TYPE) == POSITION_TYPE_BUY;
      holding.lots = PositionGetDouble(POSITION_VOLUME);
      holding.price = PositionGetDouble(POSITION_PRICE_OPEN);
      holding.stop_loss = PositionGetDouble(POSITION_SL);
      holding.take_profit = PositionGetDouble(POSITION_TP);
      holding.profit = PositionGetDouble(POSITION_PROFIT);
      InsertHolding(holding);
     }
   return total == PositionsTotal();
  }

double HeldLots(const bool is_long)
  {
   double lots = 0.0;
   for(int index = 0; index < ArraySize(g_held); index++)
      if(g_held[index].is_long == is_long)
         lots += g_held[index].lots;
   return NormalizeDouble(lots, 8);
  }

double HeldProfit(const bool is_long)
  {
   double profit = 0.0;
   for(int index = 0; index < ArraySize(g_held); index++)
      if(g_held[index].is_long == is_long)
         profit += g_held[index].profit;
   return NormalizeDouble(profit, 8);
  }

// A partial fill or an earlier model can leave any volume; the model knows only its own whole units.
double HeldUnits(const bool is_long)
  {
   double lots = HeldLots(is_long);
   return lots == 0.0 ? 0.0 : MathMin(MODEL_MAX_UNITS, MathMax(1.0, MathRound(lots / g_unit_lots)));
  }

// Bars since the oldest position opened; 0 when flat.
int AgeBars()
  {
   if(ArraySize(g_held) == 0)
      return 0;
   long opened = g_held[0].time;
   // A reversal restarts the age. The reference does not say whether it changes POSITION_TIME.
   if(AccountIsNetting() && !InpSignalsOnly && HistorySelectByPosition(g_held[0].identifier))
      for(int index = 0; index < HistoryDealsTotal(); index++)
        {
         ulong deal = HistoryDealGetTicket(index);
         if(HistoryDealGetInteger(deal, DEAL_ENTRY) == DEAL_ENTRY_INOUT && HistoryDealGetInteger(deal, DEAL_TIME) > opened)
            opened = HistoryDealGetInteger(deal, DEAL_TIME);
        }
   int age = iBarShift(_Symbol, MODEL_TIMEFRAME, (datetime)opened, false);
   return age >= 0 ? age : (int)((g_state.bar - opened) / PeriodSeconds(MODEL_TIMEFRAME));
  }
