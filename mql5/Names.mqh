// The broker's names for the symbols that the model trades and watches.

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

// Without the suffix of the broker that the model was trained on.
string StemOf(const string name)
  {
   for(int index = 0; index < ArraySize(MODEL_NAMES); index++)
      if(MODEL_NAMES[index] == name)
         return MODEL_STEMS[index];
   return name;
  }

string Trimmed(const string text)
  {
   string trimmed = text;
   StringTrimLeft(trimmed);
   StringTrimRight(trimmed);
   return trimmed;
  }

// Splits XAUUSD=GOLD. A name by itself is the broker's for a model's only symbol. False if it is neither.
bool ParseRenaming(const string text, string &ours, string &theirs)
  {
   int at = StringFind(text, "=");
   ours = MEMBER_SYMBOL[0];
   if(at >= 0)
      ours = Trimmed(StringSubstr(text, 0, at));
   theirs = Trimmed(StringSubstr(text, at + 1));
   return at != 0 && (at > 0 || !IsPortfolio()) && !IsEmpty(theirs);
  }

bool IsNameFor(const string typed, const string name)
  {
   return typed == name || typed == StemOf(name);
  }

// What the symbol input calls `name`, or "".
string TypedName(const string name)
  {
   string renamings[];
   string ours;
   string theirs;
   if(!IsEmpty(InpSymbol))
      StringSplit(InpSymbol, ',', renamings);
   for(int index = 0; index < ArraySize(renamings); index++)
      if(ParseRenaming(renamings[index], ours, theirs) && IsNameFor(ours, name))
         return theirs;
   return "";
  }

bool IsInModel(const string typed)
  {
   for(int index = 0; index < ArraySize(MODEL_NAMES); index++)
      if(IsNameFor(typed, MODEL_NAMES[index]))
         return true;
   return false;
  }

string CheckNameInputs()
  {
   string renamings[];
   string ours;
   string theirs;
   if(!IsEmpty(InpSymbol))
      StringSplit(InpSymbol, ',', renamings);
   for(int index = 0; index < ArraySize(renamings); index++)
      if(!ParseRenaming(renamings[index], ours, theirs) || !IsInModel(ours))
         return "The symbol input has '" + renamings[index]
                + "'. Give one of the model's names and then the broker's, such as XAUUSD=GOLD, with commas between.";
   if(IsPortfolio() && !IsEmpty(InpContextSymbols))
      return "A portfolio takes the broker's names in the symbol input, such as XAUUSD=GOLD. Empty the context input.";
   return "";
  }

bool DiffersBySuffix(const string brokers, const string name)
  {
   return IsWithSuffix(brokers, StemOf(name)) || IsWithSuffix(name, brokers);
  }

// The model's name for the chart's symbol, or "".
string ChartsMember()
  {
   string found = "";
   for(int index = 0; index < MemberCount(); index++)
      if(MEMBER_SYMBOL[index] == g_chart.home_symbol
         || (found == "" && DiffersBySuffix(g_chart.home_symbol, MEMBER_SYMBOL[index])))
         found = MEMBER_SYMBOL[index];
   return found;
  }

string WithOnlySuffix(const string stem)
  {
   string found = "";
   for(int index = 0; index < SymbolsTotal(false); index++)
     {
      string candidate = SymbolName(index, false);
      if(!IsWithSuffix(candidate, stem))
         continue;
      if(found != "")
         return "";
      found = candidate;
     }
   return found;
  }

string IfAvailable(const string name)
  {
   if(name != "" && IsAvailable(name))
      return name;
   return "";
  }

// As typed; else with the chart's suffix; else as it stands, without a suffix, or with the only one there is. Or "".
string BrokersName(const string name)
  {
   if(TypedName(name) != "")
      return IfAvailable(TypedName(name));
   string charts = ChartsMember();
   if(charts == name)
      return g_chart.home_symbol;
   string stem = StemOf(name);
   string found = "";
   if(charts != "" && charts != g_chart.home_symbol && IsWithSuffix(g_chart.home_symbol, StemOf(charts)))
      found = IfAvailable(stem + StringSubstr(g_chart.home_symbol, StringLen(StemOf(charts))));
   if(found == "")
      found = IfAvailable(name);
   if(found == "")
      found = IfAvailable(stem);
   if(found == "")
      found = IfAvailable(WithOnlySuffix(stem));
   return found;
  }

// A model of one symbol trades its chart's. Once the lock is taken the name stays.
void FindName(SymbolRecord &symbol)
  {
   if(symbol.lock != INVALID_HANDLE)
      return;
   string name = IsPortfolio() ? BrokersName(symbol.member.symbol) : g_chart.home_symbol;
   symbol.listed = name != "";
   symbol.name = symbol.listed ? name : symbol.member.symbol;
  }

string NamingAdvice(const string name)
  {
   return "Type the broker's name for it into the symbol input: " + name + "=NAME.";
  }

string CheckSymbol(const SymbolRecord &symbol)
  {
   string trained = symbol.member.symbol;
   if(!symbol.listed)
      return "This broker does not list " + trained + ", or lists several. " + NamingAdvice(trained);
   if(TypedName(trained) != symbol.name && !DiffersBySuffix(symbol.name, trained))
      return "The model is for " + trained + ", not " + symbol.name
             + ". If that is this broker's name for it, type it into the symbol input.";
   string pair = SymbolInfoString(symbol.name, SYMBOL_CURRENCY_BASE)
                 + SymbolInfoString(symbol.name, SYMBOL_CURRENCY_PROFIT);
   // Brokers disagree on the base currency of metals and CFDs, so only a name that spells its pair is judged.
   if(symbol.member.pair != "" && StringFind(symbol.name, pair) == 0 && pair != symbol.member.pair)
      return "The model is for " + trained + ", and " + symbol.name
             + " is another pair. Open the right chart, or correct the symbol input.";
   return "";
  }

// Two records of one symbol would undo each other's orders.
string CheckIsOnlyOne(const SymbolRecord &symbols[], const int index)
  {
   for(int other = 0; other < index; other++)
      if(symbols[other].listed && symbols[other].name == symbols[index].name)
         return symbols[index].name + " is taken for both " + symbols[other].member.symbol + " and "
                + symbols[index].member.symbol + ". " + NamingAdvice(symbols[index].member.symbol);
   return "";
  }

string LoadContext(SymbolRecord &symbol)
  {
   string names = IsEmpty(InpContextSymbols) ? symbol.member.context : InpContextSymbols;
   ArrayResize(symbol.context, 0);
   if(!IsEmpty(names))
      StringSplit(names, ',', symbol.context);
   if(ArraySize(symbol.context) != symbol.member.context_count)
      return "The model watches " + IntegerToString(symbol.member.context_count) + " context symbols ("
             + symbol.member.context + "). Give as many names in the context input.";
   for(int index = 0; index < ArraySize(symbol.context); index++)
     {
      string name = Trimmed(symbol.context[index]);
      symbol.context[index] = !IsEmpty(InpContextSymbols) && IsAvailable(name) ? name : BrokersName(name);
      if(symbol.context[index] == "")
         return "The model watches " + name + ", which this broker does not list. " + NamingAdvice(name);
     }
   return "";
  }

string CheckPeers(const SymbolRecord &symbols[], const SymbolRecord &symbol)
  {
   for(int index = 0; index < MemberCount(); index++)
      if(symbol.member.peer_count > 0 && !symbols[index].listed)
         return "The model watches " + symbols[index].name + ", which this broker does not list. "
                + NamingAdvice(symbols[index].name);
   return "";
  }
