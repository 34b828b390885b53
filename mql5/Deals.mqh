// Follows the account's history: logs our deals, and notices stops, deposits and withdrawals.

#define HISTORY_LAG_SECONDS 5

void ReadDeal(const ulong ticket, PastDeal &deal)
  {
   deal.ticket = ticket;
   deal.time = HistoryDealGetInteger(ticket, DEAL_TIME);
   deal.type = HistoryDealGetInteger(ticket, DEAL_TYPE);
   deal.entry = HistoryDealGetInteger(ticket, DEAL_ENTRY);
   deal.reason = HistoryDealGetInteger(ticket, DEAL_REASON);
   deal.magic = HistoryDealGetInteger(ticket, DEAL_MAGIC);
   deal.position = HistoryDealGetInteger(ticket, DEAL_POSITION_ID);
   deal.volume = HistoryDealGetDouble(ticket, DEAL_VOLUME);
   deal.price = HistoryDealGetDouble(ticket, DEAL_PRICE);
   deal.stop_loss = HistoryDealGetDouble(ticket, DEAL_SL);
   deal.take_profit = HistoryDealGetDouble(ticket, DEAL_TP);
   deal.commission = HistoryDealGetDouble(ticket, DEAL_COMMISSION) + HistoryDealGetDouble(ticket, DEAL_FEE);
   deal.swap = HistoryDealGetDouble(ticket, DEAL_SWAP);
   deal.profit = HistoryDealGetDouble(ticket, DEAL_PROFIT);
   deal.symbol = HistoryDealGetString(ticket, DEAL_SYMBOL);
   deal.comment = HistoryDealGetString(ticket, DEAL_COMMENT);
  }

// False if the history is not there to be read.
bool ReadNewDeals(SymbolRecord &symbol, PastDeal &deals[])
  {
   if(symbol.progress.bar == 0)
      symbol.progress.first_run = (long)TimeCurrent();
   long from = (long)MathMin((double)UnseenFrom(symbol.progress), (double)g_account.counted_from);
   if(!HistorySelect((datetime)from, (datetime)((long)TimeCurrent() + WEEK_SECONDS)))
      return false;
   for(int index = 0; index < HistoryDealsTotal(); index++)
     {
      ulong ticket = HistoryDealGetTicket(index);
      if(ticket <= symbol.progress.last_deal && ticket <= g_account.counted_deal)
         continue;
      int at = ArraySize(deals);
      ArrayResize(deals, at + 1, 1000);
      ReadDeal(ticket, deals[at]);
     }
   return true;
  }

// A close by the broker or by hand may carry no magic number, so its position's first deal is asked.
bool IsOurs(const SymbolRecord &symbol, const PastDeal &deal)
  {
   if(deal.symbol != symbol.name || (deal.type != DEAL_TYPE_BUY && deal.type != DEAL_TYPE_SELL))
      return false;
   if(deal.magic == InpMagic)
      return true;
   if(deal.entry == DEAL_ENTRY_IN || !HistorySelectByPosition(deal.position) || HistoryDealsTotal() == 0)
      return false;
   return HistoryDealGetInteger(HistoryDealGetTicket(0), DEAL_MAGIC) == InpMagic;
  }

double BalanceChange(const PastDeal &deal)
  {
   return deal.type == DEAL_TYPE_CREDIT ? 0.0 : deal.profit + deal.swap + deal.commission;
  }

bool IsTransfer(const PastDeal &deal)
  {
   return deal.type == DEAL_TYPE_BALANCE || deal.type == DEAL_TYPE_CREDIT || deal.type == DEAL_TYPE_BONUS;
  }

// What the deals mean to the account: its funds, and the equity from which losses are counted.
void CountDeals(const SymbolRecord &symbol, const PastDeal &deals[])
  {
   ulong counted = g_account.counted_deal;
   double transferred = 0.0;
   for(int index = 0; index < ArraySize(deals); index++)
     {
      if(deals[index].ticket <= counted)
         continue;
      g_account.explained_funds += deals[index].profit + deals[index].swap + deals[index].commission;
      if(IsTransfer(deals[index]))
         transferred += deals[index].profit;
      if(deals[index].ticket > g_account.counted_deal)
         g_account.counted_deal = deals[index].ticket;
     }
   g_account.counted_from = UnseenFrom(symbol.progress);
   g_account.late_transfer -= transferred;
   if(transferred != 0.0)
      AllowForTransfer(symbol, transferred);
  }

void FollowOwnDeal(SymbolRecord &symbol, const PastDeal &deal, const double balance)
  {
   LogDeal(symbol, deal, balance);
   // An order that was given up as lost can still fill, on top of the one sent in its place.
   if(deal.entry != DEAL_ENTRY_OUT && !InpSignalsOnly)
      symbol.cuts_back = true;
   // What a stop or the trader has closed is not opened again before the next decision.
   if(deal.reason != DEAL_REASON_EXPERT)
     {
      symbol.progress.may_buy = false;
      symbol.progress.may_sell = false;
     }
  }

// Before the EA's first bar, its own deals are only passed over.
bool FollowDeals(SymbolRecord &symbol)
  {
   PastDeal deals[];
   if(!ReadNewDeals(symbol, deals))
      return false;
   int count = ArraySize(deals);
   if(count == 0)
      return true;
   double balance = AccountInfoDouble(ACCOUNT_BALANCE);
   for(int later = 0; later < count; later++)
      balance -= BalanceChange(deals[later]);
   ulong seen = symbol.progress.last_deal;
   ulong counted = g_account.counted_deal;
   bool has_own = false;
   for(int index = 0; index < count; index++)
     {
      balance += BalanceChange(deals[index]);
      if(deals[index].ticket > symbol.progress.last_deal)
        {
         symbol.progress.last_deal = deals[index].ticket;
         symbol.progress.last_deal_time = deals[index].time;
        }
      if(deals[index].ticket > seen && symbol.progress.bar != 0 && IsOurs(symbol, deals[index]))
        {
         FollowOwnDeal(symbol, deals[index], balance);
         has_own = true;
        }
     }
   CountDeals(symbol, deals);
   FlushLog(symbol);
   // Otherwise each deal would write every symbol's file.
   if(has_own || g_account.counted_deal != counted)
      SaveState(symbol);
   return true;
  }

// Funds that change together with the positions come from trading, and need no deal to say so.
void WatchFunds(const double funds)
  {
   long positions = PositionsChecksum();
   if(positions == g_account.seen_positions)
      g_account.late_transfer += funds - g_account.seen_funds;
   g_account.seen_funds = funds;
   g_account.seen_positions = positions;
  }

// The change of funds that no deal explains yet: the account's figures and its history arrive separately.
double UnexplainedFunds(SymbolRecord &symbol, const long now)
  {
   double funds = Funds();
   WatchFunds(funds);
   if(!g_account.funds_known || MathAbs(funds - g_account.explained_funds) > FUNDS_TOLERANCE)
      FollowDeals(symbol);
   if(g_account.funds_known && MathAbs(funds - g_account.explained_funds) > FUNDS_TOLERANCE)
     {
      if(g_account.unexplained_since == 0)
         g_account.unexplained_since = now;
      if(now - g_account.unexplained_since < HISTORY_LAG_SECONDS)
         return funds - g_account.explained_funds;
     }
   g_account.funds_known = true;
   g_account.explained_funds = funds;
   g_account.unexplained_since = 0;
   g_account.late_transfer = 0.0;
   return 0.0;
  }
