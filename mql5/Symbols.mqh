// The broker's symbols, and the size of a unit there.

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

// EURUSDm and EURUSD.r are EURUSD. BTCUSDT, XAUUSD247m and US500_x100m are other contracts.
bool IsWithSuffix(const string name, const string stem)
  {
   int length = StringLen(stem);
   if(StringFind(name, stem) != 0)
      return false;
   for(int at = length; at < StringLen(name); at++)
     {
      ushort letter = StringGetCharacter(name, at);
      if((letter >= '0' && letter <= '9') || (at == length && letter >= 'A' && letter <= 'Z'))
         return false;
     }
   return true;
  }

bool IsAvailable(const string name)
  {
   bool custom = false;
   return SymbolExist(name, custom) && SymbolSelect(name, true);
  }

// `name` with the chart's suffix if the broker has that, else as it stands, else with the only suffix there is.
string BrokersName(const SymbolRecord &symbol, const string name)
  {
   if(StringLen(symbol.name) > StringLen(MODEL_SYMBOL) && IsWithSuffix(symbol.name, MODEL_SYMBOL))
     {
      string suffixed = name + StringSubstr(symbol.name, StringLen(MODEL_SYMBOL));
      if(IsAvailable(suffixed))
         return suffixed;
     }
   if(IsAvailable(name))
      return name;
   string found = "";
   for(int index = 0; index < SymbolsTotal(false); index++)
     {
      string candidate = SymbolName(index, false);
      if(!IsWithSuffix(candidate, name))
         continue;
      if(found != "")
         return "";
      found = candidate;
     }
   if(found != "" && IsAvailable(found))
      return found;
   return "";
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

double SpreadPoints(const SymbolRecord &symbol, const MqlTick &tick)
  {
   return MathRound((tick.ask - tick.bid) / symbol.point);
  }

// This and the other Check and Load functions return what is wrong, or "".
string CheckSymbol(const SymbolRecord &symbol)
  {
   if(InpSymbol != symbol.name && !IsWithSuffix(symbol.name, MODEL_SYMBOL) && !IsWithSuffix(MODEL_SYMBOL, symbol.name))
      return "The model is for " + MODEL_SYMBOL + ", not " + symbol.name
             + ". If that is this broker's name for it, type it into the symbol input.";
   return "";
  }

string CheckCurrencies(const SymbolRecord &symbol)
  {
   string pair = SymbolInfoString(symbol.name, SYMBOL_CURRENCY_BASE)
                 + SymbolInfoString(symbol.name, SYMBOL_CURRENCY_PROFIT);
   // Brokers disagree on the base currency of metals and CFDs, so only a name that spells its pair is judged.
   if(MODEL_PAIR != "" && StringFind(symbol.name, pair) == 0 && pair != MODEL_PAIR)
      return "The model is for " + MODEL_SYMBOL + ", and " + symbol.name + " is another pair. Open the right chart.";
   return "";
  }

string LoadSize(SymbolRecord &symbol)
  {
   double contract = SymbolInfoDouble(symbol.name, SYMBOL_TRADE_CONTRACT_SIZE);
   double least = SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_MIN);
   double step = SymbolInfoDouble(symbol.name, SYMBOL_VOLUME_STEP);
   if(contract <= 0.0 || step <= 0.0)
      return "The broker gives no contract size or volume step for " + symbol.name + ".";
   if(InpLot == 0.0 && MathAbs(contract / MODEL_CONTRACT_SIZE - 1.0) > 0.000001)
      return "A lot here is " + LotsText(contract) + ", and the model's was " + LotsText(MODEL_CONTRACT_SIZE)
             + ". Set the lots in one unit: " + LotsText(MODEL_LOT * MODEL_CONTRACT_SIZE / contract)
             + " is the tested size.";
   double asked = InpLot == 0.0 ? MODEL_LOT : InpLot;
   symbol.unit_lots = FloorLots(symbol, asked);
   if(symbol.unit_lots < MathMax(least, step) - LOT_TOLERANCE)
      return "A unit of " + LotsText(asked) + " lots is below this broker's minimum. Set the lots in one unit to "
             + LotsText(least) + " or more.";
   symbol.max_units = MODEL_MAX_UNITS;
   if(InpMaxLots > 0.0)
      symbol.max_units = (int)MathMin(MODEL_MAX_UNITS, MathFloor(InpMaxLots / symbol.unit_lots + 0.000001));
   if(symbol.max_units < 1)
      return "The most lots a side is less than one unit of " + LotsText(symbol.unit_lots) + " lots. Raise it.";
   symbol.max_spread_points = InpMaxSpreadPoints;
   if(InpMaxSpreadPoints == 0)
      symbol.max_spread_points = MathCeil(MODEL_MAX_SPREAD_POINTS * MathPow(10.0, symbol.digits - MODEL_DIGITS) - 0.000001);
   return "";
  }

string LoadContext(SymbolRecord &symbol)
  {
   string names = InpContextSymbols;
   if(IsEmpty(names))
      names = MODEL_CONTEXT;
   ArrayResize(symbol.context, 0);
   if(!IsEmpty(names))
      StringSplit(names, ',', symbol.context);
   if(ArraySize(symbol.context) != MODEL_CONTEXT_COUNT)
      return "The model watches " + IntegerToString(MODEL_CONTEXT_COUNT) + " context symbols (" + MODEL_CONTEXT
             + "). Give as many names in the context input.";
   for(int index = 0; index < ArraySize(symbol.context); index++)
     {
      string name = symbol.context[index];
      StringTrimLeft(name);
      StringTrimRight(name);
      symbol.context[index] = !IsEmpty(InpContextSymbols) && IsAvailable(name) ? name : BrokersName(symbol, name);
      if(symbol.context[index] == "")
         return "The model watches " + name + ", which this broker does not list. Give its name in the context input.";
     }
   return "";
  }
