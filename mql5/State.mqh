// What must outlive a restart: the loss limits, this bar's target and the order in flight.

#define STATE_FORMAT 1

// The whole file of the EA's first version, and the start of today's.
struct CommonState
  {
   int               format;
   int               limits_reset;
   Losses            losses;
   Progress          progress;
  };

struct SavedState
  {
   CommonState       common;
   bool              has_surplus;
   Funded            funded;
  };

// A symbol's name without the characters that Windows bars from file names.
string FileSafe(const string symbol_name)
  {
   string barred = "\\/:*?\"<>|";
   string name = symbol_name;
   for(int at = 0; at < StringLen(barred); at++)
      StringReplace(name, StringSubstr(barred, at, 1), "-");
   return name;
  }

// Tells one account's files from another's. Four digits of a hash do not give the account's number away.
string AccountTag()
  {
   string account = AccountInfoString(ACCOUNT_SERVER) + IntegerToString(AccountInfoInteger(ACCOUNT_LOGIN));
   long hash = 0;
   for(int at = 0; at < StringLen(account); at++)
      hash = (hash * 131 + StringGetCharacter(account, at)) % 9973;
   return IntegerToString(hash, 4, '0');
  }

string MagicPath(const SymbolRecord &symbol, const long magic, const string extension)
  {
   return "goexplore\\" + FileSafe(symbol.name) + "_" + IntegerToString(magic) + "_" + AccountTag() + extension;
  }

string StatePath(const SymbolRecord &symbol, const string extension)
  {
   return MagicPath(symbol, InpMagic, extension);
  }

// The name of one of the terminal's global variables.
string MarkName(const SymbolRecord &symbol, const string mark)
  {
   return "goexplore " + symbol.name + " " + AccountTag() + " " + mark;
  }

// Set while the last EA with this magic number was taken off its chart, and so will not come back by itself.
string RetiredMark(const SymbolRecord &symbol, const long magic)
  {
   return MarkName(symbol, IntegerToString(magic) + " retired");
  }

// Two charts with one magic number would each send every order. An open file is a lock that a crash releases.
int OpenLock(const SymbolRecord &symbol, const long magic)
  {
   return FileOpen(MagicPath(symbol, magic, ".lock"), FILE_WRITE | FILE_BIN);
  }

string TakeLock(SymbolRecord &symbol)
  {
   if(InTester())
      return "";
   symbol.lock = OpenLock(symbol, InpMagic);
   if(symbol.lock == INVALID_HANDLE)
      return "Another chart already trades " + symbol.name + " with this magic number. Remove one, or change the number.";
   GlobalVariableSet(RetiredMark(symbol, InpMagic), 0.0);
   return "";
  }

bool LockIsFree(const SymbolRecord &symbol, const long magic)
  {
   int lock = OpenLock(symbol, magic);
   if(lock != INVALID_HANDLE)
      FileClose(lock);
   return lock != INVALID_HANDLE;
  }

// Whether the positions with this magic number are this chart's business.
bool InCharge(const SymbolRecord &symbol)
  {
   return InTester() || symbol.lock != INVALID_HANDLE;
  }

// A test starts afresh and saves nothing.
bool SaveState(const SymbolRecord &symbol)
  {
   if(InTester() || !symbol.saves_state)
      return InTester();
   SavedState box[];
   ArrayResize(box, 1);
   ZeroMemory(box[0]);
   box[0].common.format = STATE_FORMAT;
   box[0].common.limits_reset = g_account.limits_reset;
   box[0].common.losses = g_account.losses;
   box[0].common.progress = symbol.progress;
   box[0].has_surplus = symbol.has_surplus;
   box[0].funded = g_account.funded;
   return FileSave(StatePath(symbol, ".partial"), box)
          && FileMove(StatePath(symbol, ".partial"), 0, StatePath(symbol, ".state"), FILE_REWRITE);
  }

// A bar or a day in the future would never end, and no loss compares with what is not a number.
bool IsSound(const CommonState &state)
  {
   long latest = (long)TimeCurrent() + WEEK_SECONDS;
   return state.format == STATE_FORMAT && state.progress.bar >= 0 && state.progress.bar < latest
          && state.losses.day <= latest / DAY_SECONDS
          && MathIsValidNumber(state.losses.day_equity) && MathIsValidNumber(state.losses.peak_equity);
  }

bool FundedIsSound(const Funded &funded)
  {
   return funded.day_seen < (long)TimeCurrent() + WEEK_SECONDS && MathIsValidNumber(funded.starting_balance)
          && MathIsValidNumber(funded.day_balance) && MathIsValidNumber(funded.last_balance);
  }

// False if the file is missing or damaged.
bool ReadState(const SymbolRecord &symbol, const long magic, SavedState &saved)
  {
   string path = MagicPath(symbol, magic, ".state");
   SavedState box[];
   CommonState first_version[];
   ZeroMemory(saved);
   if(!FileIsExist(path))
      return false;
   if(FileLoad(path, box) == 1)
      saved = box[0];
   else
      if(FileLoad(path, first_version) == 1)
         saved.common = first_version[0];
   return IsSound(saved.common) && FundedIsSound(saved.funded);
  }

string LoadState(SymbolRecord &symbol)
  {
   symbol.ran_here = !InTester() && FileIsExist(StatePath(symbol, ".state"));
   if(symbol.ran_here)
     {
      SavedState saved;
      if(!ReadState(symbol, InpMagic, saved))
         return "MQL5\\Files\\" + StatePath(symbol, ".state") + " is damaged. Delete it.";
      g_account.limits_reset = saved.common.limits_reset;
      g_account.losses = saved.common.losses;
      g_account.funded = saved.funded;
      symbol.progress = saved.common.progress;
      symbol.has_surplus = saved.has_surplus;
      symbol.cuts_back = saved.has_surplus;
     }
   symbol.saves_state = true;
   return "";
  }

void ReleaseState(SymbolRecord &symbol)
  {
   if(symbol.lock != INVALID_HANDLE)
      FileClose(symbol.lock);
   symbol.lock = INVALID_HANDLE;
  }
