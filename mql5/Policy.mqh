// The ONNX graph. Features, scaling and costs are all inside it: it takes raw closed bars and the account.

#define ROW_WIDTH (BAR_COLUMNS + MODEL_CONTEXT_COUNT)

// Returns what went wrong, or "".
string RunGraph(const SymbolRecord &symbol, double &bars[], double &account[], float &decision[])
  {
   ArrayResize(decision, DECISION_COLUMNS);
   ResetLastError();
   if(!OnnxRun(symbol.graph, ONNX_NO_CONVERSION, bars, account, decision))
      return "OnnxRun failed with error " + IntegerToString(GetLastError());
   if(!MathIsValidNumber(decision[0]) || !MathIsValidNumber(decision[1]) || !MathIsValidNumber(decision[2]))
      return "the graph's answer is not a number";
   return "";
  }

string RepeatCheck(const SymbolRecord &symbol, const int check)
  {
   double bars[];
   double account[];
   float decision[];
   ArrayCopy(bars, CHECK_BARS, 0, check * MODEL_WINDOW * ROW_WIDTH, MODEL_WINDOW * ROW_WIDTH);
   ArrayCopy(account, CHECK_ACCOUNTS, 0, check * ACCOUNT_COLUMNS, ACCOUNT_COLUMNS);
   string fault = RunGraph(symbol, bars, account, decision);
   if(fault != "")
      return fault;
   int at = check * DECISION_COLUMNS;
   double score = CHECK_DECISIONS[at + 2];
   bool same = decision[0] == CHECK_DECISIONS[at] && decision[1] == CHECK_DECISIONS[at + 1]
               && MathAbs(decision[2] - score) <= SCORE_TOLERANCE * (1.0 + MathAbs(score));
   return same ? "" : "its answer differs";
  }

string LoadGraph(SymbolRecord &symbol)
  {
   ulong bars_shape[2];
   bars_shape[0] = MODEL_WINDOW;
   bars_shape[1] = ROW_WIDTH;
   ulong account_shape[2];
   account_shape[0] = 1;
   account_shape[1] = ACCOUNT_COLUMNS;
   ulong decision_shape[3];
   decision_shape[0] = 1;
   decision_shape[1] = 1;
   decision_shape[2] = DECISION_COLUMNS;
   symbol.graph = OnnxCreateFromBuffer(PolicyGraph, ONNX_USE_CPU_ONLY);
   if(symbol.graph == INVALID_HANDLE || !OnnxSetInputShape(symbol.graph, 0, bars_shape)
      || !OnnxSetInputShape(symbol.graph, 1, account_shape) || !OnnxSetOutputShape(symbol.graph, 0, decision_shape))
      return "The terminal cannot load the model (error " + IntegerToString(GetLastError()) + "). Update the terminal.";
   for(int check = 0; check < CHECK_COUNT; check++)
     {
      string fault = RepeatCheck(symbol, check);
      if(fault != "")
         return "The model does not repeat its stored test vector " + IntegerToString(check + 1)
                + " in this terminal: " + fault + ". Deploy it again, and update the terminal.";
     }
   return "";
  }

void ReleaseGraph(SymbolRecord &symbol)
  {
   if(symbol.graph != INVALID_HANDLE)
      OnnxRelease(symbol.graph);
   symbol.graph = INVALID_HANDLE;
  }

// After a reconnection the terminal serves old bars until it has caught up.
bool IsUpToDate(const string symbol_name)
  {
   return InTester() || SeriesInfoInteger(symbol_name, MODEL_TIMEFRAME, SERIES_SYNCHRONIZED) != 0;
  }

// Gives each row the close of the context symbol's last bar that opened no later.
bool ReadContext(const SymbolRecord &symbol, const int which, const MqlRates &rates[], double &bars[])
  {
   MqlRates earlier[];
   MqlRates within[];
   if(CopyRates(symbol.context[which], MODEL_TIMEFRAME, rates[0].time, 1, earlier) != 1
      || !IsUpToDate(symbol.context[which]))
      return false;
   int count = CopyRates(symbol.context[which], MODEL_TIMEFRAME, earlier[0].time, rates[MODEL_WINDOW - 1].time, within);
   if(count < 1)
      return false;
   int at = 0;
   for(int row = 0; row < MODEL_WINDOW; row++)
     {
      while(at + 1 < count && within[at + 1].time <= rates[row].time)
         at++;
      bars[row * ROW_WIDTH + BAR_COLUMNS + which] = within[at].close;
     }
   return true;
  }

string ReadWindow(const SymbolRecord &symbol, double &bars[])
  {
   MqlRates rates[];
   if(CopyRates(symbol.name, MODEL_TIMEFRAME, 1, MODEL_WINDOW, rates) != MODEL_WINDOW || !IsUpToDate(symbol.name))
      return "history: waiting for " + IntegerToString(MODEL_WINDOW) + " closed bars";
   if((long)iTime(symbol.name, MODEL_TIMEFRAME, 0) != symbol.progress.bar)
      return "history: waiting for the present bar";
   ArrayResize(bars, MODEL_WINDOW * ROW_WIDTH);
   for(int row = 0; row < MODEL_WINDOW; row++)
     {
      int at = row * ROW_WIDTH;
      bars[at + COLUMN_TIME] = (double)ToTrading(g_account.clock, (long)rates[row].time);
      bars[at + COLUMN_OPEN] = rates[row].open;
      bars[at + COLUMN_HIGH] = rates[row].high;
      bars[at + COLUMN_LOW] = rates[row].low;
      bars[at + COLUMN_CLOSE] = rates[row].close;
      bars[at + COLUMN_TICK_VOLUME] = (double)rates[row].tick_volume;
      bars[at + COLUMN_SPREAD] = rates[row].spread * symbol.point;
     }
   for(int which = 0; which < MODEL_CONTEXT_COUNT; which++)
      if(!ReadContext(symbol, which, rates, bars))
         return "history: waiting for " + symbol.context[which];
   return "";
  }

void ReadAccount(const SymbolRecord &symbol, const int age_bars, double &account[])
  {
   ArrayResize(account, ACCOUNT_COLUMNS);
   account[COLUMN_LONG_UNITS] = HeldUnits(symbol, true);
   account[COLUMN_SHORT_UNITS] = HeldUnits(symbol, false);
   account[COLUMN_AGE_BARS] = age_bars;
   account[COLUMN_BALANCE] = AccountInfoDouble(ACCOUNT_BALANCE);
   account[COLUMN_EQUITY] = AccountInfoDouble(ACCOUNT_EQUITY);
   account[COLUMN_MARGIN] = AccountInfoDouble(ACCOUNT_MARGIN);
   account[COLUMN_LONG_PROFIT] = HeldProfit(symbol, true);
   account[COLUMN_SHORT_PROFIT] = HeldProfit(symbol, false);
  }

string AskGraph(SymbolRecord &symbol, const int age_bars, float &decision[])
  {
   double bars[];
   string fault = ReadWindow(symbol, bars);
   if(fault != "")
      return fault;
   double account[];
   ReadAccount(symbol, age_bars, account);
   fault = RunGraph(symbol, bars, account, decision);
   symbol.run_fault = fault == "" ? "" : "model: " + fault;
   return symbol.run_fault;
  }
