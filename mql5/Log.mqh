// The CSV of decisions, deals and refusals that `goexplore reconcile` reads.

#define LOG_HEADER "event,bar_time,time,model,long_units,short_units,score,lot,position,type,direction,volume,price,requested_price,spread_points,commission,swap,profit,balance,equity,comment"

struct PastDeal
  {
   ulong             ticket;
   long              time;
   long              type;
   long              entry;
   long              reason;
   long              magic;
   long              position;
   double            volume;
   double            price;
   double            stop_loss;
   double            take_profit;
   double            commission;
   double            swap;
   double            profit;
   string            symbol;
   string            comment;
  };

string LogPath(const SymbolRecord &symbol)
  {
   string origin = "tester";
   if(!InTester())
      origin = "live" + AccountTag();
   return "goexplore\\" + FileSafe(symbol.name) + "_" + MODEL_TIMEFRAME_NAME + "_" + IntegerToString(InpMagic) + "_"
          + origin + ".csv";
  }

bool LogIsWanted(const SymbolRecord &symbol)
  {
   return InCharge(symbol) && MQLInfoInteger(MQL_OPTIMIZATION) == 0;
  }

string StartLog(const SymbolRecord &symbol)
  {
   if(InTester() && LogIsWanted(symbol) && FileIsExist(LogPath(symbol), FILE_COMMON)
      && !FileDelete(LogPath(symbol), FILE_COMMON))
      return "Another program has Common\\Files\\" + LogPath(symbol) + " open. Close it.";
   return "";
  }

void FlushLog(SymbolRecord &symbol)
  {
   if(symbol.unwritten == "")
      return;
   int file = FileOpen(LogPath(symbol), FILE_READ | FILE_WRITE | FILE_TXT | FILE_ANSI | FILE_SHARE_READ | FILE_COMMON,
                       ',', CP_UTF8);
   if(file == INVALID_HANDLE)
      return;
   FileSeek(file, 0, SEEK_END);
   if(FileSize(file) == 0)
      FileWriteString(file, LOG_HEADER + "\r\n");
   if(FileWriteString(file, symbol.unwritten) > 0)
      symbol.unwritten = "";
   FileClose(file);
  }

string TimeText(const long time)
  {
   return TimeToString((datetime)time, TIME_DATE | TIME_SECONDS);
  }

string MoneyText(const double amount)
  {
   return DoubleToString(amount, (int)MathMax(2.0, (double)AccountInfoInteger(ACCOUNT_CURRENCY_DIGITS)));
  }

// One cell that a spreadsheet will not take for a formula.
string CellText(const string text)
  {
   string cell = text;
   StringReplace(cell, ",", ";");
   StringReplace(cell, "\"", "'");
   StringReplace(cell, "\r", " ");
   StringReplace(cell, "\n", " ");
   StringTrimLeft(cell);
   if(StringLen(cell) > 0 && StringFind("=+-@", StringSubstr(cell, 0, 1)) >= 0)
      cell = "'" + cell;
   return cell;
  }

// `cells` are those from long_units to equity.
void LogRow(SymbolRecord &symbol, const string kind, const long bar, const long time, const string cells,
            const string comment)
  {
   if(LogIsWanted(symbol))
      symbol.unwritten += kind + "," + TimeText(bar) + "," + TimeText(time) + "," + symbol.member.name + "," + cells + ","
                          + CellText(comment) + "\r\n";
  }

string QuoteCells(const SymbolRecord &symbol, const MqlTick &tick)
  {
   return ",,,,,,," + DoubleToString(SpreadPoints(symbol, tick), 0) + ",,,," + MoneyText(AccountInfoDouble(ACCOUNT_BALANCE))
          + "," + MoneyText(AccountInfoDouble(ACCOUNT_EQUITY));
  }

void LogDecision(SymbolRecord &symbol, const MqlTick &tick, const float &decision[], const string comment)
  {
   string cells = IntegerToString((long)MathRound(decision[0])) + "," + IntegerToString((long)MathRound(decision[1])) + ","
                  + DoubleToString(decision[2], 6) + "," + LotsText(symbol.unit_lots);
   LogRow(symbol, "decision", symbol.progress.bar, (long)tick.time, cells + QuoteCells(symbol, tick), comment);
  }

void SayAloud(const string text)
  {
   Print(text);
   Alert(text);
  }

// Each reason is logged once a bar.
void Refuse(SymbolRecord &symbol, const MqlTick &tick, const string reason)
  {
   symbol.status = reason;
   if(StringFind(symbol.refusals, "|" + reason + "|") >= 0)
      return;
   symbol.refusals += "|" + reason + "|";
   Print("GoExplore holds back in ", symbol.name, ": ", reason);
   LogRow(symbol, "refusal", symbol.progress.bar, (long)tick.time, ",,," + QuoteCells(symbol, tick), reason);
  }

void LogDeal(SymbolRecord &symbol, const PastDeal &deal, const double balance)
  {
   string direction = "out";
   if(deal.entry == DEAL_ENTRY_IN)
      direction = "in";
   if(deal.entry == DEAL_ENTRY_INOUT)
      direction = "in/out";
   string type = "sell";
   if(deal.type == DEAL_TYPE_BUY)
      type = "buy";
   string comment = deal.comment;
   string request = ",";
   double spread = PointsIn(symbol, symbol.progress.requested_ask - symbol.progress.requested_bid);
   if(deal.reason == DEAL_REASON_EXPERT && deal.magic == InpMagic && deal.comment != "end of test")
      request = DoubleToString(deal.type == DEAL_TYPE_BUY
                               ? symbol.progress.requested_ask : symbol.progress.requested_bid, symbol.digits)
                + "," + DoubleToString(spread, 0);
   if(deal.reason == DEAL_REASON_SL)
     {
      comment = "sl";
      request = DoubleToString(deal.stop_loss, symbol.digits) + ",";
     }
   if(deal.reason == DEAL_REASON_TP)
     {
      comment = "tp";
      request = DoubleToString(deal.take_profit, symbol.digits) + ",";
     }
   if(deal.reason == DEAL_REASON_SO)
      comment = "so";
   string cells = ",,," + LotsText(symbol.unit_lots) + "," + IntegerToString(deal.position) + "," + type + ","
                  + direction + ","
                  + LotsText(deal.volume) + "," + DoubleToString(deal.price, symbol.digits) + "," + request + ","
                  + MoneyText(deal.commission) + "," + MoneyText(deal.swap) + "," + MoneyText(deal.profit) + ","
                  + MoneyText(balance) + ",";
   int shift = iBarShift(symbol.name, MODEL_TIMEFRAME, (datetime)deal.time, false);
   LogRow(symbol, "deal", shift < 0 ? deal.time : (long)iTime(symbol.name, MODEL_TIMEFRAME, shift), deal.time, cells,
          comment);
  }
