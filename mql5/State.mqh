// What must outlive a restart: the loss limits, this bar's target and the order in flight.

#define STATE_FORMAT     1
#define SAVES_A_SECOND   1000 // a stamp is the time in these parts of a second

// The whole file of the EA's first version, and the start of today's.
struct CommonState
  {
   int               format;
   int               limits_reset;
   Losses            losses;
   Progress          progress;
  };

// The whole file of the versions for one symbol since then.
struct OneSymbolState
  {
   CommonState       common;
   bool              has_surplus;
   Funded            funded;
  };

// Every symbol's file holds the account's state as well, so that any symbol can be dropped. The newest counts.
struct SavedState
  {
   OneSymbolState    older;
   Sizes             sizes;
   long              saved_at;
   long              reset_at;
   ulong             counted_deal;
   long              counted_from;
  };

// From when the history is read for deals that the state has not seen.
long UnseenFrom(const Progress &progress)
  {
   return (long)MathMax((double)(progress.last_deal_time - DAY_SECONDS), (double)progress.first_run);
  }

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

string MagicPath(const string symbol_name, const long magic, const string extension)
  {
   return "goexplore\\" + FileSafe(symbol_name) + "_" + IntegerToString(magic) + "_" + AccountTag() + extension;
  }

string StatePath(const SymbolRecord &symbol, const string extension)
  {
   return MagicPath(symbol.name, InpMagic, extension);
  }

// The name of one of the terminal's global variables.
string MarkName(const string symbol_name, const string mark)
  {
   return "goexplore " + symbol_name + " " + AccountTag() + " " + mark;
  }

// Set while the last EA with this magic number was taken off its chart, and so will not come back by itself.
string RetiredMark(const SymbolRecord &symbol, const long magic)
  {
   return MarkName(symbol.name, IntegerToString(magic) + " retired");
  }

// Two charts with one magic number would each send every order. An open file is a lock that a crash releases.
int OpenLock(const string symbol_name, const long magic)
  {
   return FileOpen(MagicPath(symbol_name, magic, ".lock"), FILE_WRITE | FILE_BIN);
  }

string TakeLock(SymbolRecord &symbol)
  {
   if(InTester())
      return "";
   symbol.lock = OpenLock(symbol.name, InpMagic);
   if(symbol.lock == INVALID_HANDLE)
      return "Another chart already trades " + symbol.name + " with this magic number. Remove one, or change the number.";
   GlobalVariableSet(RetiredMark(symbol, InpMagic), 0.0);
   return "";
  }

bool LockIsFree(const string symbol_name, const long magic)
  {
   int lock = OpenLock(symbol_name, magic);
   if(lock != INVALID_HANDLE)
      FileClose(lock);
   return lock != INVALID_HANDLE;
  }

// Whether the positions with this magic number are this chart's business.
bool InCharge(const SymbolRecord &symbol)
  {
   return InTester() || symbol.lock != INVALID_HANDLE;
  }

long NextStamp()
  {
   return (long)MathMax((double)(g_account.saved_at + 1), (double)((long)TimeCurrent() * SAVES_A_SECOND));
  }

// A test starts afresh and saves nothing.
bool SaveState(const SymbolRecord &symbol)
  {
   if(InTester() || !symbol.saves_state)
      return InTester();
   SavedState box[];
   ArrayResize(box, 1);
   ZeroMemory(box[0]);
   box[0].older.common.format = STATE_FORMAT;
   box[0].older.common.limits_reset = g_account.limits_reset;
   box[0].older.common.losses = g_account.losses;
   box[0].older.common.progress = symbol.progress;
   box[0].older.has_surplus = symbol.has_surplus;
   box[0].older.funded = g_account.funded;
   box[0].sizes = symbol.sizes;
   g_account.saved_at = NextStamp();
   box[0].saved_at = g_account.saved_at;
   box[0].reset_at = g_account.reset_at;
   box[0].counted_deal = g_account.counted_deal;
   box[0].counted_from = g_account.counted_from;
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

bool AdditionsAreSound(const SavedState &saved)
  {
   return saved.saved_at < ((long)TimeCurrent() + WEEK_SECONDS) * SAVES_A_SECOND && saved.reset_at <= saved.saved_at
          && MathIsValidNumber(saved.sizes.long_lots) && saved.sizes.long_lots >= 0.0
          && MathIsValidNumber(saved.sizes.short_lots) && saved.sizes.short_lots >= 0.0;
  }

// What an earlier version did not save follows from what it did.
void ReadOlderState(const string path, SavedState &saved)
  {
   OneSymbolState one_symbol[];
   CommonState first_version[];
   if(FileLoad(path, one_symbol) == 1)
      saved.older = one_symbol[0];
   else
      if(FileLoad(path, first_version) == 1)
         saved.older.common = first_version[0];
   if(!IsSound(saved.older.common))
      return;
   Progress progress;
   progress = saved.older.common.progress;
   saved.sizes.long_lots = progress.long_units > 0 ? progress.expected_long_lots : 0.0;
   saved.sizes.short_lots = progress.short_units > 0 ? progress.expected_short_lots : 0.0;
   saved.saved_at = progress.bar * SAVES_A_SECOND;
   saved.counted_deal = progress.last_deal;
   saved.counted_from = UnseenFrom(progress);
  }

// False if the file is missing or damaged.
bool ReadState(const SymbolRecord &symbol, const long magic, SavedState &saved)
  {
   string path = MagicPath(symbol.name, magic, ".state");
   SavedState box[];
   ZeroMemory(saved);
   if(!FileIsExist(path))
      return false;
   if(FileLoad(path, box) == 1)
      saved = box[0];
   else
      ReadOlderState(path, saved);
   return IsSound(saved.older.common) && FundedIsSound(saved.older.funded) && AdditionsAreSound(saved);
  }

void KeepHalts(const Losses &losses, const Funded &funded)
  {
   g_account.losses.day_lost = g_account.losses.day_lost || (losses.day_lost && losses.day == g_account.losses.day);
   g_account.losses.drawn_down = g_account.losses.drawn_down || losses.drawn_down;
   g_account.funded.lost_most = g_account.funded.lost_most || funded.lost_most;
   g_account.funded.reached_target = g_account.funded.reached_target || funded.reached_target;
  }

// The newest state is the account's. The symbols may come from separate charts, so a halt in an older one stands
// too, unless the limits have been reset since.
void OfferToAccount(const SavedState &saved)
  {
   bool same_reset = saved.older.common.limits_reset == g_account.limits_reset;
   Losses losses;
   Funded funded;
   losses = g_account.losses;
   funded = g_account.funded;
   if(saved.saved_at >= g_account.saved_at)
     {
      g_account.saved_at = saved.saved_at;
      g_account.reset_at = saved.reset_at;
      g_account.limits_reset = saved.older.common.limits_reset;
      g_account.losses = saved.older.common.losses;
      g_account.funded = saved.older.funded;
      g_account.counted_deal = saved.counted_deal;
      g_account.counted_from = saved.counted_from;
     }
   if(!same_reset)
      return;
   KeepHalts(losses, funded);
   KeepHalts(saved.older.common.losses, saved.older.funded);
  }

string LoadState(SymbolRecord &symbol)
  {
   symbol.ran_here = !InTester() && FileIsExist(StatePath(symbol, ".state"));
   if(symbol.ran_here)
     {
      SavedState saved;
      if(!ReadState(symbol, InpMagic, saved))
         return "MQL5\\Files\\" + StatePath(symbol, ".state") + " is damaged. Delete it.";
      if(!g_account.restored)
         OfferToAccount(saved);
      symbol.progress = saved.older.common.progress;
      symbol.sizes = saved.sizes;
      symbol.has_surplus = saved.older.has_surplus;
      symbol.cuts_back = saved.older.has_surplus;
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
