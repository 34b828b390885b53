// What a graph is given: closed bars of its own symbol and of those that it watches, and the positions.

int RowWidth(const SymbolRecord &symbol)
  {
   return BAR_COLUMNS + symbol.member.context_count + symbol.member.peer_count * BAR_COLUMNS;
  }

int AccountWidth(const SymbolRecord &symbol)
  {
   return ACCOUNT_COLUMNS + symbol.member.peer_count * PEER_ACCOUNT_COLUMNS;
  }

// After a reconnection the terminal serves old bars until it has caught up.
bool IsUpToDate(const string symbol_name)
  {
   return InTester() || SeriesInfoInteger(symbol_name, MODEL_TIMEFRAME, SERIES_SYNCHRONIZED) != 0;
  }

// Whether another symbol's history is whole up to the open of `bar`. A shut market lacks nothing, but one that has
// been quoted in the last bar or in this one must show that bar.
bool HasClosedBars(const string symbol_name, const long bar)
  {
   // A symbol that has been hidden from the Market Watch gets no quotes, and would look shut.
   if(!IsAvailable(symbol_name) || !IsUpToDate(symbol_name))
      return false;
   MqlTick tick;
   long last_closed = bar - PeriodSeconds(MODEL_TIMEFRAME);
   if(!SymbolInfoTick(symbol_name, tick) || (long)tick.time < last_closed)
      return true;
   return (long)iTime(symbol_name, MODEL_TIMEFRAME, 0) >= ((long)tick.time >= bar ? bar : last_closed);
  }

// Fills the columns from `column` on, a row for each bar.
void WriteBars(const MqlRates &rates[], const double point, const int column, const int width, double &bars[])
  {
   for(int row = 0; row < ArraySize(rates); row++)
     {
      int at = row * width + column;
      bars[at + COLUMN_TIME] = (double)ToTrading(g_account.clock, (long)rates[row].time);
      bars[at + COLUMN_OPEN] = rates[row].open;
      bars[at + COLUMN_HIGH] = rates[row].high;
      bars[at + COLUMN_LOW] = rates[row].low;
      bars[at + COLUMN_CLOSE] = rates[row].close;
      bars[at + COLUMN_TICK_VOLUME] = (double)rates[row].tick_volume;
      bars[at + COLUMN_SPREAD] = rates[row].spread * point;
     }
  }

// Gives each row the close of the context symbol's last bar that opened no later.
bool ReadContext(const SymbolRecord &symbol, const int which, const MqlRates &rates[], double &bars[])
  {
   string name = symbol.context[which];
   MqlRates earlier[];
   MqlRates within[];
   if(CopyRates(name, MODEL_TIMEFRAME, rates[0].time, 1, earlier) != 1 || !HasClosedBars(name, symbol.progress.bar))
      return false;
   int count = CopyRates(name, MODEL_TIMEFRAME, earlier[0].time, rates[ArraySize(rates) - 1].time, within);
   if(count < 1)
      return false;
   int at = 0;
   for(int row = 0; row < ArraySize(rates); row++)
     {
      while(at + 1 < count && within[at + 1].time <= rates[row].time)
         at++;
      bars[row * RowWidth(symbol) + BAR_COLUMNS + which] = within[at].close;
     }
   return true;
  }

// Another symbol's last `count` bars that closed by `bar`, whether or not it has opened a new one.
bool ReadClosedBars(const string symbol_name, const long bar, const int count, MqlRates &rates[])
  {
   datetime last_closed = (datetime)(bar - PeriodSeconds(MODEL_TIMEFRAME));
   return CopyRates(symbol_name, MODEL_TIMEFRAME, last_closed, count, rates) == count && HasClosedBars(symbol_name, bar);
  }

bool IsPeer(const SymbolRecord &symbol, const SymbolRecord &other)
  {
   return symbol.member.peer_count > 0 && other.member.symbol != symbol.member.symbol;
  }

// Returns what it is waiting for, or "".
string ReadWindow(const SymbolRecord &symbols[], const SymbolRecord &symbol, double &bars[])
  {
   int window = symbol.member.window;
   int width = RowWidth(symbol);
   MqlRates rates[];
   if(CopyRates(symbol.name, MODEL_TIMEFRAME, 1, window, rates) != window || !IsUpToDate(symbol.name))
      return "history: waiting for " + IntegerToString(window) + " closed bars";
   // The series can gain its new bar between two calls, so the bars that were read are checked as well.
   if((long)iTime(symbol.name, MODEL_TIMEFRAME, 0) != symbol.progress.bar
      || (long)iTime(symbol.name, MODEL_TIMEFRAME, 1) != (long)rates[window - 1].time)
      return "history: waiting for the present bar";
   ArrayResize(bars, window * width);
   WriteBars(rates, symbol.point, 0, width, bars);
   for(int which = 0; which < symbol.member.context_count; which++)
      if(!ReadContext(symbol, which, rates, bars))
         return "history: waiting for " + symbol.context[which];
   int column = BAR_COLUMNS + symbol.member.context_count;
   for(int index = 0; index < MemberCount(); index++)
     {
      if(!IsPeer(symbol, symbols[index]))
         continue;
      if(!ReadClosedBars(symbols[index].name, symbol.progress.bar, window, rates))
         return "history: waiting for " + symbols[index].name;
      WriteBars(rates, symbols[index].point, column, width, bars);
      column += BAR_COLUMNS;
     }
   return "";
  }

// A peer that has decided this bar may have traded since, so what it held then is given.
bool ReadPeersUnits(SymbolRecord &peer, const long bar, const int column, double &account[])
  {
   bool has_decided = peer.progress.bar == bar && peer.progress.decided;
   if(!has_decided && !ReadPositions(peer))
      return false;
   account[column] = has_decided ? peer.sizes.earlier_long_units : HeldUnits(peer, true);
   account[column + 1] = has_decided ? peer.sizes.earlier_short_units : HeldUnits(peer, false);
   return true;
  }

// False if the peers' positions cannot be read.
bool ReadAccount(SymbolRecord &symbols[], const SymbolRecord &symbol, const long now, double &account[])
  {
   ArrayResize(account, AccountWidth(symbol));
   account[COLUMN_LONG_UNITS] = HeldUnits(symbol, true);
   account[COLUMN_SHORT_UNITS] = HeldUnits(symbol, false);
   account[COLUMN_AGE_BARS] = AgeBars(symbol, MODEL_TIMEFRAME, OldestOpenedAt(symbol, now), now);
   account[COLUMN_BALANCE] = AccountInfoDouble(ACCOUNT_BALANCE);
   account[COLUMN_EQUITY] = AccountInfoDouble(ACCOUNT_EQUITY);
   account[COLUMN_MARGIN] = AccountInfoDouble(ACCOUNT_MARGIN);
   account[COLUMN_LONG_PROFIT] = HeldProfit(symbol, true);
   account[COLUMN_SHORT_PROFIT] = HeldProfit(symbol, false);
   int column = ACCOUNT_COLUMNS;
   for(int index = 0; index < MemberCount(); index++)
     {
      if(!IsPeer(symbol, symbols[index]))
         continue;
      if(!ReadPeersUnits(symbols[index], symbol.progress.bar, column, account))
         return false;
      column += PEER_ACCOUNT_COLUMNS;
     }
   return true;
  }
