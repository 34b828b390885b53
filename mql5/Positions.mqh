// The EA's own positions: those with its symbol and magic number that this terminal opened, oldest first.

Holding g_held[];
bool    g_foreign_position = false; // on a netting account, where any order of ours would change it
bool    g_unclaimed_position = false; // with our magic number, and not opened by this terminal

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
   if(!ReadHoldings(InpMagic, g_held))
      return false;
   if(InTester())
      return true;
   int listed = ArraySize(g_held);
   if(KeepClaimed(g_claims, g_held))
      SaveClaims(InpMagic, g_claims);
   g_unclaimed_position = ArraySize(g_held) < listed;
   return true;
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

// `now` when flat.
long OldestOpenedAt(const long now)
  {
   if(ArraySize(g_held) == 0)
      return now;
   return InpSignalsOnly ? g_held[0].time : OpenedAt(g_held[0]);
  }

// Why the positions must be closed by the lifetime of an earlier model that opened one of them, or "".
string InheritedExpiryReason(const long now)
  {
   if(InpSignalsOnly || !HasInheritedClaim(g_claims) || !ReadPositions())
      return "";
   for(int index = 0; index < ArraySize(g_held); index++)
     {
      int at = FindClaim(g_claims, g_held[index]);
      string reason = IsModels(g_claims[at].lifetime) ? "" : DueReason(g_claims[at].lifetime, g_held[index], now);
      if(reason != "")
         return reason;
     }
   return "";
  }
