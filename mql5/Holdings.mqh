// The terminal's list of positions, whoever opened them.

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

// It changes when any position of the account opens, closes or changes its volume.
long PositionsChecksum()
  {
   long checksum = 0;
   for(int index = PositionsTotal() - 1; index >= 0; index--)
     {
      if(PositionGetTicket(index) == 0)
         continue;
      long volume = (long)MathRound(PositionGetDouble(POSITION_VOLUME) / LOT_TOLERANCE);
      bool is_long = PositionGetInteger(POSITION_TYPE) == POSITION_TYPE_BUY;
      checksum += PositionGetInteger(POSITION_IDENTIFIER) + (is_long ? volume : -volume);
     }
   return checksum;
  }

// The list is empty, and the account's figures show positions. Pending orders take margin too, and a hedge may take none.
bool PositionsAreLoading()
  {
   if(PositionsTotal() > 0 || InTester())
      return false;
   return AccountInfoDouble(ACCOUNT_PROFIT) != 0.0 || (OrdersTotal() == 0 && AccountInfoDouble(ACCOUNT_MARGIN) > 0.0);
  }

// The magic numbers that have positions in this symbol. This and the function below return false
// if the terminal's list is not there yet, or changed while it was being read.
bool ListMagics(const SymbolRecord &symbol, long &magics[])
  {
   int total = PositionsTotal();
   if(PositionsAreLoading())
      return false;
   for(int index = 0; index < total; index++)
     {
      if(PositionGetTicket(index) == 0)
         return false;
      if(PositionGetString(POSITION_SYMBOL) != symbol.name)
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

bool ReadHoldings(const SymbolRecord &symbol, const long magic, Holding &holdings[])
  {
   ArrayResize(holdings, 0);
   int total = PositionsTotal();
   for(int index = 0; index < total; index++)
     {
      ulong ticket = PositionGetTicket(index);
      if(ticket == 0)
         return false;
      if(PositionGetString(POSITION_SYMBOL) != symbol.name || PositionGetInteger(POSITION_MAGIC) != magic)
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
