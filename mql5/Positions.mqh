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

void InsertHolding(Holding &holdings[], const Holding &holding)
  {
   int at = ArraySize(holdings);
   ArrayResize(holdings, at + 1);
   while(at > 0 && (holdings[at - 1].time > holding.time
                    || (holdings[at - 1].time == holding.time && holdings[at - 1].identifier > holding.identifier)))
     {
      holdings[at] = holdings[at - 1];
      at--;
     }
   holdings[at] = holding;
  }

// The magic numbers that have positions in this symbol. This and the two functions below return false
// if the terminal's list is not there yet, or changed while it was being read.
bool ListMagics(long &magics[])
  {
   int total = PositionsTotal();
   if(total == 0 && !InTester() && OrdersTotal() == 0 && AccountInfoDouble(ACCOUNT_MARGIN) > 0.0)
      return false; // margin is in use, so the list has yet to arrive
   for(int index = 0; index < total; index++)
     {
      if(PositionGetTicket(index) == 0)
         return false;
      if(PositionGetString(POSITION_SYMBOL) != _Symbol)
         continue;
      long magic = PositionGetInteger(POSITION_MAGIC);
      int at = 0;
      while(at < ArraySize(magics) && magics[at] != magic)
         at++;
      if(at == ArraySize(magics))
         ArrayResize(magics, at + 1);
      magics[at] = magic;
     }
   return total == PositionsTotal();
  }

bool ReadHoldings(const long magic, Holding &holdings[])
  {
   ArrayResize(holdings, 0);
   int total = PositionsTotal();
   for(int index = 0; index < total; index++)
     {
      ulong ticket = PositionGetTicket(index);
      if(ticket == 0)
         return false;
      if(PositionGetString(POSITION_SYMBOL) != _Symbol || PositionGetInteger(POSITION_MAGIC) != magic)
         continue;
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
      InsertHolding(holdings, holding);
     }
   return total == PositionsTotal();
  }

bool ReadPositions()
  {
   if(!InCharge())
      ArrayResize(g_held, 0);
   if(!InCharge() || InpSignalsOnly)
      return true; // g_held is what has been signalled
   long magics[];
   if(!ListMagics(magics))
      return false;
   g_foreign_position = AccountIsNetting() && ArraySize(magics) > 0 && magics[0] != InpMagic;
   return ReadHoldings(InpMagic, g_held);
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

// A reversal restarts the age. The reference does not say whether it changes POSITION_TIME.
long OpenedAt(const Holding &holding)
  {
   long opened = holding.time;
   if(AccountIsNetting() && HistorySelectByPosition(holding.identifier))
      for(int index = 0; index < HistoryDealsTotal(); index++)
        {
         ulong deal = HistoryDealGetTicket(index);
         if(HistoryDealGetInteger(deal, DEAL_ENTRY) == DEAL_ENTRY_INOUT && HistoryDealGetInteger(deal, DEAL_TIME) > opened)
            opened = HistoryDealGetInteger(deal, DEAL_TIME);
        }
   return opened;
  }

// `now` when flat.
long OldestOpenedAt(const long now)
  {
   if(ArraySize(g_held) == 0)
      return now;
   return InpSignalsOnly ? g_held[0].time : OpenedAt(g_held[0]);
  }
