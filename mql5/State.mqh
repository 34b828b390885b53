// What must outlive a restart: the loss limits, this bar's target and the order in flight.

#define STATE_FORMAT 1

struct Losses
  {
   long              day;
   double            day_equity;
   double            peak_equity;
   bool              day_lost;
   bool              drawn_down;
  };

struct Progress
  {
   long              started;        // when the EA first ran here; older deals are not its business
   ulong             last_deal;      // the newest deal that has been logged or passed over
   long              last_deal_time;
   long              bar;            // open time of the bar being worked on
   bool              decided;
   bool              working;        // the target has not been reached yet
   int               long_units;
   int               short_units;
   bool              may_buy;        // whether longs may still be opened in this bar
   bool              may_sell;
   bool              in_flight;      // an order is out, and the positions do not show it yet
   double            expected_long_lots;
   double            expected_short_lots;
   double            requested_bid;  // the quote at the last order
   double            requested_ask;
  };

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
  };

Losses     g_losses;
int        g_limits_reset = 0;
bool       g_cuts_back = false;   // what is held beyond the target is closed at once, at any hour
bool       g_has_surplus = false; // and something is
Progress   g_state;
int        g_lock = INVALID_HANDLE;
bool       g_saves_state = false; // not while the file is another chart's, or damaged
bool       g_ran_here = false;    // before this start
string     g_fault = "";          // why the EA may not trade

// A symbol's name without the characters that Windows bars from file names.
string FileSafe(const string symbol)
  {
   string barred = "\\/:*?\"<>|";
   string name = symbol;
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

string MagicPath(const long magic, const string extension)
  {
   return "goexplore\\" + FileSafe(_Symbol) + "_" + IntegerToString(magic) + "_" + AccountTag() + extension;
  }

string StatePath(const string extension)
  {
   return MagicPath(InpMagic, extension);
  }

// The name of one of the terminal's global variables.
string MarkName(const string mark)
  {
   return "goexplore " + _Symbol + " " + AccountTag() + " " + mark;
  }

// Set while the last EA with this magic number was taken off its chart, and so will not come back by itself.
string RetiredMark(const long magic)
  {
   return MarkName(IntegerToString(magic) + " retired");
  }

// Two charts with one magic number would each send every order. An open file is a lock that a crash releases.
int OpenLock(const long magic)
  {
   return FileOpen(MagicPath(magic, ".lock"), FILE_WRITE | FILE_BIN);
  }

string TakeLock()
  {
   if(InTester())
      return "";
   g_lock = OpenLock(InpMagic);
   if(g_lock == INVALID_HANDLE)
      return "Another chart already trades " + _Symbol + " with this magic number. Remove one, or change the number.";
   GlobalVariableSet(RetiredMark(InpMagic), 0.0);
   return "";
  }

bool LockIsFree(const long magic)
  {
   int lock = OpenLock(magic);
   if(lock != INVALID_HANDLE)
      FileClose(lock);
   return lock != INVALID_HANDLE;
  }

// Whether the positions with this magic number are this chart's business.
bool InCharge()
  {
   return InTester() || g_lock != INVALID_HANDLE;
  }

// A test starts afresh and saves nothing.
bool SaveState()
  {
   if(InTester() || !g_saves_state)
      return InTester();
   SavedState box[];
   ArrayResize(box, 1);
   ZeroMemory(box[0]);
   box[0].common.format = STATE_FORMAT;
   box[0].common.limits_reset = g_limits_reset;
   box[0].common.losses = g_losses;
   box[0].common.progress = g_state;
   box[0].has_surplus = g_has_surplus;
   return FileSave(StatePath(".partial"), box) && FileMove(StatePath(".partial"), 0, StatePath(".state"), FILE_REWRITE);
  }

// A bar or a day in the future would never end, and no loss compares with what is not a number.
bool IsSound(const CommonState &state)
  {
   long latest = (long)TimeCurrent() + WEEK_SECONDS;
   return state.format == STATE_FORMAT && state.progress.bar >= 0 && state.progress.bar < latest
          && state.losses.day <= latest / DAY_SECONDS
          && MathIsValidNumber(state.losses.day_equity) && MathIsValidNumber(state.losses.peak_equity);
  }

// False if the file is missing or damaged.
bool ReadState(const long magic, SavedState &saved)
  {
   string path = MagicPath(magic, ".state");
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
   return IsSound(saved.common);
  }

void ForgetState()
  {
   ZeroMemory(g_state);
   ZeroMemory(g_losses);
   g_limits_reset = InpLimitsReset;
   g_saves_state = false;
   g_ran_here = false;
  }

string LoadState()
  {
   g_ran_here = !InTester() && FileIsExist(StatePath(".state"));
   if(g_ran_here)
     {
      SavedState saved;
      if(!ReadState(InpMagic, saved))
         return "MQL5\\Files\\" + StatePath(".state") + " is damaged. Delete it.";
      g_limits_reset = saved.common.limits_reset;
      g_losses = saved.common.losses;
      g_state = saved.common.progress;
      g_has_surplus = saved.has_surplus;
      g_cuts_back = saved.has_surplus;
     }
   g_saves_state = true;
   return "";
  }

void ReleaseState()
  {
   if(g_lock != INVALID_HANDLE)
      FileClose(g_lock);
   g_lock = INVALID_HANDLE;
  }
