// The ONNX graph. Features, scaling and costs are all inside it: it takes raw closed bars and the account.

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

// A check is stored as its bars, its account and its decision.
string RepeatCheck(const SymbolRecord &symbol, const int check)
  {
   int bar_values = symbol.member.window * RowWidth(symbol);
   int account_values = AccountWidth(symbol);
   int start = symbol.member.checks_start + check * (bar_values + account_values + DECISION_COLUMNS);
   double bars[];
   double account[];
   float decision[];
   ArrayCopy(bars, CheckValues, 0, start, bar_values);
   ArrayCopy(account, CheckValues, 0, start + bar_values, account_values);
   string fault = RunGraph(symbol, bars, account, decision);
   if(fault != "")
      return fault;
   int at = start + bar_values + account_values;
   double score = CheckValues[at + 2];
   bool same = decision[0] == CheckValues[at] && decision[1] == CheckValues[at + 1]
               && MathAbs(decision[2] - score) <= SCORE_TOLERANCE * (1.0 + MathAbs(score));
   return same ? "" : "its answer differs";
  }

string LoadGraph(SymbolRecord &symbol)
  {
   ulong bars_shape[2];
   bars_shape[0] = (ulong)symbol.member.window;
   bars_shape[1] = (ulong)RowWidth(symbol);
   ulong account_shape[2];
   account_shape[0] = 1;
   account_shape[1] = (ulong)AccountWidth(symbol);
   ulong decision_shape[3];
   decision_shape[0] = 1;
   decision_shape[1] = 1;
   decision_shape[2] = DECISION_COLUMNS;
   uchar graph[];
   ArrayCopy(graph, PolicyGraphs, 0, symbol.member.graph_start, symbol.member.graph_bytes);
   symbol.graph = OnnxCreateFromBuffer(graph, ONNX_USE_CPU_ONLY);
   if(symbol.graph == INVALID_HANDLE || !OnnxSetInputShape(symbol.graph, 0, bars_shape)
      || !OnnxSetInputShape(symbol.graph, 1, account_shape) || !OnnxSetOutputShape(symbol.graph, 0, decision_shape))
      return "The terminal cannot load the model (error " + IntegerToString(GetLastError()) + "). Update the terminal.";
   for(int check = 0; check < symbol.member.check_count; check++)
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

string AskGraph(SymbolRecord &symbols[], SymbolRecord &symbol, const long now, float &decision[])
  {
   double bars[];
   double account[];
   string fault = ReadWindow(symbols, symbol, bars);
   if(fault != "" && symbol.history_fault == "")
      symbol.history_fault_since = now;
   symbol.history_fault = fault;
   if(fault != "")
      return fault;
   if(!ReadAccount(symbols, symbol, now, account))
      return "positions: waiting for the terminal's list";
   fault = RunGraph(symbol, bars, account, decision);
   symbol.run_fault = fault == "" ? "" : "model: " + fault;
   return symbol.run_fault;
  }
