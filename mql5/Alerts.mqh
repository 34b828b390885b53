// What needs the trader is said aloud, once.

#define PATIENCE_SECONDS 300 // for quotes and history, which take a while to load

bool AlgoTradingIsOff()
  {
   return !InTester() && (TerminalInfoInteger(TERMINAL_TRADE_ALLOWED) == 0 || MQLInfoInteger(MQL_TRADE_ALLOWED) == 0);
  }

// What has kept a symbol that is free to trade from deciding or from opening, or "".
string Hindrance(const SymbolRecord &symbol, const long now)
  {
   if(symbol.fault != "" || !IsMember(symbol))
      return "";
   if((long)symbol.tick.time == 0 && now - g_account.first_event >= PATIENCE_SECONDS)
      return "The broker has sent no quote for it.";
   if(symbol.history_fault != "" && (long)symbol.tick.time - symbol.history_fault_since >= PATIENCE_SECONDS)
      return "It lacks bars (" + symbol.history_fault + "). Open a chart of the symbol to load them.";
   if(symbol.rejection != "" && !AlgoTradingIsOff())
      return symbol.rejection;
   return symbol.size_fault;
  }

// Why this symbol alone is not traded, or "".
string Trouble(const SymbolRecord &symbol, const long now)
  {
   if(symbol.stops_refused)
      return "The broker refuses its stop losses. Ask the broker why, then attach the EA again.";
   if(symbol.foreign_position && !MayOwnPositions(symbol))
      return "This netting account has a position in " + symbol.name
             + " that is not its own. One that you added to is now yours to close.";
   if(symbol.unclaimed_position)
      return "This terminal did not open some " + symbol.name
             + " positions that have its magic number, and leaves them alone. "
             + "If another terminal trades them, change the number here. If none does, they are yours to close.";
   return FirstFault(symbol.run_fault, Hindrance(symbol, now));
  }

void AlertOfSymbol(SymbolRecord &symbol, const long now)
  {
   if(symbol.foreign_position || symbol.unclaimed_position)
      ReadPositions(symbol); // it may be gone
   string cause = Trouble(symbol, now);
   if(cause != "" && cause != symbol.alerted)
      SayAloud("GoExplore will not trade" + Which(symbol) + ". " + cause);
   symbol.alerted = cause;
  }

void AlertOfAccount(const SymbolRecord &symbols[])
  {
   bool holds = false;
   bool in_charge = false;
   for(int index = 0; index < MemberCount(); index++)
     {
      holds = holds || ArraySize(symbols[index].held) > 0;
      in_charge = in_charge || InCharge(symbols[index]);
     }
   string cause = "";
   if(holds && !InpSignalsOnly && AlgoTradingIsOff())
      cause = "Algo trading is off, so it cannot close its positions either. Turn it on.";
   if(g_account.clock_doubts > 1)
      cause = g_account.clock_fault;
   if(FinalReason() != "" && in_charge)
      cause = "The " + FinalReason() + " is reached. Raise the reset input to go on.";
   if(cause != "" && cause != g_account.alerted)
      SayAloud("GoExplore will not trade. " + cause);
   g_account.alerted = cause;
  }
