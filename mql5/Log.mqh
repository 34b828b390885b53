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

string g_unwritten = ""; // rows wait here while a spreadsheet holds the file
string g_refusals = "";  // those of this bar
string g_status = "";

string LogPath()
  {
   string origin = "tester";
   if(!InTester())
      origin = "live" + AccountTag();
   return "goexplore\\" + FileSafe(_Symbol) + "_" + MODEL_TIMEFRAME_NAME + "_" + IntegerToString(InpMagic) + "_" + origin + ".csv";
  }

bool LogIsWanted()
  {
   return InCharge() && MQLInfoInteger(MQL_OPTIMIZATION) == 0;
  }

string StartLog()
  {
   if(InTester() && LogIsWanted() && FileIsExist(LogPath(), FILE_COMMON) && !FileDelete(LogPath(), FILE_COMMON))
      return "Another program has Common\\Files\\" + LogPath() + " open. Close it.";
   return "";
  }

void FlushLog()
  {
   if(g_unwritten == "")
      return;
   int file = FileOpen(LogPath(), FILE_READ | FILE_WRITE | FILE_TXT | FILE_ANSI | FILE_SHARE_READ | FILE_COMMON, ',', CP_UTF8);
   if(file == INVALID_HANDLE)
      return;
   FileSeek(file, 0, SEEK_END);
   if(FileSize(file) == 0)
      FileWriteString(file, LOG_HEADER + "\r\n");
   if(FileWriteString(file, g_unwritten) > 0)
      g_unwritten = "";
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
void LogRow(const string kind, const long bar, const long time, const string cells, const string comment)
  {
   if(LogIsWanted())
      g_unwritten += kind + "," + TimeText(bar) + "," + TimeText(time) + "," + MODEL_NAME + "," + cells + "," + CellText(comment) + "\r\n";
  }

string QuoteCells(const MqlTick &tick)
  {
   return ",,,,,,," + DoubleToString(SpreadPoints(tick), 0) + ",,,," + MoneyText(AccountInfoDouble(ACCOUNT_BALANCE))
          + "," + MoneyText(AccountInfoDouble(ACCOUNT_EQUITY));
  }

void LogDecision(const MqlTick &tick, const float &decision[], const string comment)
  {
   string cells = IntegerToString((long)MathRound(decision[0])) + "," + IntegerToString((long)MathRound(decision[1])) + ","
                  + DoubleToString(decision[2], 6) + "," + LotsText(g_unit_lots);
   LogRow("decision", g_state.bar, (long)tick.time, cells + QuoteCells(tick), comment);
  }

void SayAloud(const string text)
  {
   Print(text);
   Alert(text);
  }

// Each reason is logged once a bar.
void Refuse(const MqlTick &tick, const string reason)
  {
   g_status = reason;
   if(StringFind(g_refusals, "|" + reason + "|") >= 0)
      return;
   g_refusals += "|" + reason + "|";
   Print("GoExplore holds back: ", reason);
   LogRow("refusal", g_state.bar, (long)tick.time, ",,," + QuoteCells(tick), reason);
  }

void LogDeal(const PastDeal &deal, const double balance)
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
   if(deal.reason == DEAL_REASON_EXPERT && deal.magic == InpMagic && deal.comment != "end of test")
      request = DoubleToString(deal.type == DEAL_TYPE_BUY ? g_state.requested_ask : g_state.requested_bid, _Digits)
                + "," + DoubleToString((g_state.requested_ask - g_state.requested_bid) / _Point, 0);
   if(deal.reason == DEAL_REASON_SL)
     {
      comment = "sl";
      request = DoubleToString(deal.stop_loss, _Digits) + ",";
     }
   if(deal.reason == DEAL_REASON_TP)
     {
      comment = "tp";
      request = DoubleToString(deal.take_profit, _Digits) + ",";
     }
   if(deal.reason == DEAL_REASON_SO)
      comment = "so";
   string cells = ",,," + LotsText(g_unit_lots) + "," + IntegerToString(deal.position) + "," + type + "," + direction + ","
                  + LotsText(deal.volume) + "," + DoubleToString(deal.price, _Digits) + "," + request + ","
                  + MoneyText(deal.commission) + "," + MoneyText(deal.swap) + "," + MoneyText(deal.profit) + ","
                  + MoneyText(balance) + ",";
   int shift = iBarShift(_Symbol, MODEL_TIMEFRAME, (datetime)deal.time, false);
   LogRow("deal", shift < 0 ? deal.time : (long)iTime(_Symbol, MODEL_TIMEFRAME, shift), deal.time, cells, comment);
  }
