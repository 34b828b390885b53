// The EA's own positions: those with its symbol and magic number that this terminal opened, oldest first.

bool ReadPositions(SymbolRecord &symbol)
  {
   if(!InCharge(symbol))
      ArrayResize(symbol.held, 0);
   if(!InCharge(symbol) || InpSignalsOnly)
      return true; // `held` is what has been signalled
   long magics[];
   if(!ListMagics(symbol, magics))
      return false;
   symbol.foreign_position = AccountIsNetting() && ArraySize(magics) > 0 && magics[0] != InpMagic;
   if(!ReadHoldings(symbol, InpMagic, symbol.held))
      return false;
   if(InTester())
      return true;
   int listed = ArraySize(symbol.held);
   if(KeepClaimed(symbol.claims, symbol.held))
      SaveClaims(symbol, InpMagic, symbol.claims);
   symbol.unclaimed_position = ArraySize(symbol.held) < listed;
   return true;
  }

double HeldLots(const SymbolRecord &symbol, const bool is_long)
  {
   double lots = 0.0;
   for(int index = 0; index < ArraySize(symbol.held); index++)
      if(symbol.held[index].is_long == is_long)
         lots += symbol.held[index].lots;
   return NormalizeDouble(lots, 8);
  }

double HeldProfit(const SymbolRecord &symbol, const bool is_long)
  {
   double profit = 0.0;
   for(int index = 0; index < ArraySize(symbol.held); index++)
      if(symbol.held[index].is_long == is_long)
         profit += symbol.held[index].profit;
   return NormalizeDouble(profit, 8);
  }

// A partial fill or an earlier model can leave any volume; the model knows only its own whole units.
// A position that is sized by risk is all of them.
double HeldUnits(const SymbolRecord &symbol, const bool is_long)
  {
   double lots = HeldLots(symbol, is_long);
   if(lots == 0.0)
      return 0.0;
   if(SizedByRisk() || symbol.unit_lots <= 0.0)
      return symbol.member.max_units;
   return MathMin(symbol.member.max_units, MathMax(1.0, MathRound(lots / symbol.unit_lots)));
  }

// `now` when flat.
long OldestOpenedAt(const SymbolRecord &symbol, const long now)
  {
   if(ArraySize(symbol.held) == 0)
      return now;
   return InpSignalsOnly ? symbol.held[0].time : OpenedAt(symbol.held[0]);
  }

// Why the positions must be closed by the lifetime of an earlier model that opened one of them, or "".
string InheritedExpiryReason(SymbolRecord &symbol, const long now)
  {
   if(InpSignalsOnly || !HasInheritedClaim(symbol) || !ReadPositions(symbol))
      return "";
   for(int index = 0; index < ArraySize(symbol.held); index++)
     {
      int at = FindClaim(symbol.claims, symbol.held[index]);
      string reason = IsModels(symbol, symbol.claims[at].lifetime)
                      ? "" : DueReason(symbol, symbol.claims[at].lifetime, symbol.held[index], now);
      if(reason != "")
         return reason;
     }
   return "";
  }
