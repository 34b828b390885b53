// What must outlive a restart: the loss limits, this bar's target and the order in flight.

#define STATE_FORMAT 1

struct SavedState
  {
   int               format;
   int               limits_reset;
   long              day;
   double            day_equity;
   double            peak_equity;
   bool              day_lost;
   bool              drawn_down;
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

SavedState g_state;
int        g_lock = INVALID_HANDLE;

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

string StatePath(const string extension)
  {
   return "goexplore\\" + FileSafe(_Symbol) + "_" + IntegerToString(InpMagic) + "_" + AccountTag() + extension;
  }

// A test starts afresh and saves nothing.
bool SaveState()
  {
   if(InTester())
      return true;
   SavedState box[];
   ArrayResize(box, 1);
   box[0] = g_state;
   return FileSave(StatePath(".partial"), box) && FileMove(StatePath(".partial"), 0, StatePath(".state"), FILE_REWRITE);
  }

string LoadState()
  {
   ZeroMemory(g_state);
   g_state.format = STATE_FORMAT;
   if(InTester())
      return "";
   // Two charts with one magic number would each send every order. An open file is a lock that a crash releases.
   g_lock = FileOpen(StatePath(".lock"), FILE_WRITE | FILE_BIN);
   if(g_lock == INVALID_HANDLE)
      return "Another chart already trades " + _Symbol + " with this magic number. Remove it, or change the number.";
   if(!FileIsExist(StatePath(".state")))
      return "";
   SavedState box[];
   if(FileLoad(StatePath(".state"), box) != 1 || box[0].format != STATE_FORMAT)
      return "MQL5\\Files\\" + StatePath(".state") + " is damaged. Delete it; the loss limits then start afresh.";
   g_state = box[0];
   return "";
  }

void ReleaseState()
  {
   if(g_lock != INVALID_HANDLE)
      FileClose(g_lock);
   g_lock = INVALID_HANDLE;
  }
