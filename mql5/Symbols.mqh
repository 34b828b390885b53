// The broker's terms for a symbol, and the size of a unit there.

#define LOT_TOLERANCE 0.00000001

bool InTester()
  {
   return MQLInfoInteger(MQL_TESTER) != 0;
  }

bool IsConnected()
  {
   // Until the account's figures arrive they are 0, which the loss limits must not take for ruin.
   return InTester() || (TerminalInfoInteger(TERMINAL_CONNECTED) != 0
                         && (AccountInfoDouble(ACCOUNT_BALANCE) != 0.0 || AccountInfoDouble(ACCOUNT_EQUITY) != 0.0));
  }

// An empty input may be NULL, which is not equal to "".
bool IsEmpty(const string text)
  {
   return StringLen(text) == 0;
  }

bool AccountIsNetting()
  {
   return AccountInfoInteger(ACCOUNT_MARGIN_MODE) != ACCOUNT_MARGIN_MODE_RETAIL_HEDGING;
  }

// Down to the broker's step. 0.29 / 0.01 is 28.999..., hence the tolerance.
double FloorLots(const SymbolRecord &symbol, const double lots)
  {
   double step = SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_STEP);
   return step > 0.0 ? NormalizeDouble(MathFloor(lots / step + 0.000001) * step, 8) : lots;
  }

string LotsText(const double lots)
  {
   int digits = 2;
   while(digits < 8 && MathAbs(NormalizeDouble(lots, digits) - lots) > LOT_TOLERANCE / 2)
      digits++;
   return DoubleToString(lots, digits);
  }

// 0 until the broker's terms have loaded: a division by zero would stop the EA for every symbol.
double PointsIn(const SymbolRecord &symbol, const double distance)
  {
   return symbol.point > 0.0 ? MathRound(distance / symbol.point) : 0.0;
  }

double SpreadPoints(const SymbolRecord &symbol, const MqlTick &tick)
  {
   return PointsIn(symbol, tick.ask - tick.bid);
  }

// 0 for fixed lots.
double RiskPercent()
  {
   if(InpLot > 0.0 || InpMaxLots > 0.0)
      return 0.0;
   return InpRiskPercent > 0.0 ? InpRiskPercent : MODEL_RISK_PERCENT;
  }

bool SizedByRisk()
  {
   return RiskPercent() > 0.0;
  }

// This and the other Check and Load functions return what is wrong, or "".
string CheckSizeInputs()
  {
   if(InpRiskPercent < 0.0 || InpRiskPercent > MOST_RISK_PERCENT)
      return "The usual daily move is a percentage up to " + DoubleToString(MOST_RISK_PERCENT, 0) + ", or 0 for the model's size.";
   if(InpRiskPercent > 0.0 && (InpLot > 0.0 || InpMaxLots > 0.0))
      return "The size follows either the usual daily move or fixed lots. Set the other inputs to 0.";
   if(InpRiskPercent > 0.0 && MODEL_RISK_MOVES <= 0.0)
      return "This model can trade only fixed lots. Set the usual daily move to 0.";
   return "";
  }

// What suits one symbol of a portfolio may multiply the size of the rest.
string LotAdvice(const string for_one_symbol)
  {
   if(!IsPortfolio())
      return for_one_symbol;
   return "The inputs for lots apply to every symbol, so size by risk, or train again with this broker's terms.";
  }

string LoadFixedLots(SymbolRecord &symbol, const double contract, const double least)
  {
   double tested_contract = symbol.member.contract_size;
   if(InpLot == 0.0 && MathAbs(contract / tested_contract - 1.0) > 0.000001)
      return "A lot here is " + LotsText(contract) + ", and the model's was " + LotsText(tested_contract) + ". "
             + LotAdvice("Set the lots in one unit: " + LotsText(symbol.member.lot * tested_contract / contract)
                         + " is the tested size.");
   double asked = InpLot == 0.0 ? symbol.member.lot : InpLot;
   // A model that holds only whole positions never orders one unit, so its own need not be a volume.
   bool is_whole = MODEL_RISK_MOVES > 0.0 && InpLot == 0.0;
   symbol.unit_lots = is_whole ? asked : FloorLots(symbol, asked);
   if((is_whole ? asked * symbol.member.max_units : symbol.unit_lots) < least - LOT_TOLERANCE)
      return "A unit of " + LotsText(asked) + " lots is below this broker's minimum. "
             + LotAdvice("Set the lots in one unit to " + LotsText(least) + " or more.");
   symbol.max_units = symbol.member.max_units;
   if(InpMaxLots > 0.0)
      symbol.max_units = (int)MathMin(symbol.max_units, MathFloor(InpMaxLots / symbol.unit_lots + 0.000001));
   if(symbol.max_units * symbol.unit_lots < least - LOT_TOLERANCE)
      return "The most lots a side is less than one unit of " + LotsText(MathMax(least, symbol.unit_lots))
             + " lots. " + LotAdvice("Raise it.");
   return "";
  }

double LeastLots(const SymbolRecord &symbol)
  {
   return MathMax(SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_MIN), SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_STEP));
  }

void LoadDigits(SymbolRecord &symbol)
  {
   symbol.point = SymbolInfoDouble(symbol.name, SYMBOL_POINT);
   symbol.digits = (int)SymbolInfoInteger(symbol.name, SYMBOL_DIGITS);
  }

string LoadSize(SymbolRecord &symbol)
  {
   double contract = SymbolInfoDouble(symbol.name, SYMBOL_TRADE_CONTRACT_SIZE);
   if(contract <= 0.0 || symbol.point <= 0.0 || SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_STEP) <= 0.0)
      return "The broker gives no contract size or volume step for " + symbol.name + ".";
   double finer = MathPow(10.0, symbol.digits - symbol.member.digits);
   symbol.max_spread_points = InpMaxSpreadPoints;
   if(InpMaxSpreadPoints == 0)
      symbol.max_spread_points = MathCeil(symbol.member.max_spread_points * finer - 0.000001);
   if(!SizedByRisk())
      return LoadFixedLots(symbol, contract, LeastLots(symbol));
   symbol.unit_lots = symbol.member.lot; // for the log
   symbol.max_units = symbol.member.max_units;
   return "";
  }
