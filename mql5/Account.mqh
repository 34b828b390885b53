// What belongs to the account, whichever symbols are traded on it, and to the chart.

struct LimitInputs
  {
   double            daily_loss_percent;
   double            drawdown_percent;
   double            max_loss_percent;
   double            target_percent;
   int               reset_hour;
   ClockRule         reset_clock;
  };

struct Losses
  {
   long              day;
   double            day_equity;
   double            peak_equity;
   bool              day_lost;
   bool              drawn_down;
  };

// What a funded account's rules need besides. `Losses` cannot grow: it is part of the first version's file.
struct Funded
  {
   double            starting_balance;   // 0 until a maximum loss or a target needs it
   double            day_balance;        // the higher of those before and after the day's first tick
   double            last_balance;
   long              day_seen;           // the latest bar that has counted as part of the day, on the trading clock
   bool              lost_most;
   bool              reached_target;
  };

struct AccountRecord
  {
   // Start-up
   bool              started;
   long              started_at;
   long              first_event;        // the time of the first tick that it worked on
   bool              has_traded;         // since this start, some symbol has been free to
   bool              restored;           // from the symbols' states; a state that is loaded later does not count for it
   long              saved_at;           // a stamp, which grows with each state that is saved
   string            names[];            // the broker's, of the model's symbols
   string            alerted;            // the cause last said aloud

   long              bar;                // the latest that any symbol has begun
   long              bar_began_at;       // by TimeTradeServer

   // Loss limits
   LimitInputs       limits;
   int               limits_reset;
   long              reset_at;           // the stamp of the last reset
   Losses            losses;
   Funded            funded;
   ulong             counted_deal;       // the newest deal that the day's start and the peak allow for
   long              counted_from;       // no later deal is older than this
   bool              funds_known;
   double            explained_funds;    // balance and credit, as far as the deals that have been followed explain them
   long              unexplained_since;
   double            late_transfer;      // the part of the unexplained funds that may be a deposit or withdrawal
   double            seen_funds;         // at the last look
   long              seen_positions;     // their checksum, at the last look

   // The server's clock
   ClockRule         clock;
   string            clock_fault;
   long              clock_checked;
   int               clock_doubts;       // in a row; the first may only mean that history is still loading
  };

// A symbol's latest alert, waiting to be sent as a notification.
struct Push
  {
   string            symbol;
   string            text;
   int               alerts;
  };

// It outlives a change of inputs, symbol, timeframe or account.
struct ChartRecord
  {
   string            home_symbol;        // the chart's, at the last start
   long              home_magic;         // whose lock it held when its inputs were changed
   bool              left_home;          // the chart's symbol or timeframe was changed under open positions
   Push              pushes[];           // oldest first
   long              pushed_at;
   long              panel_drawn;
   long              polled_at;          // the last timer event of a test that looked at the quotes
   long              searched_at;        // the last look for positions in symbols that the model does not trade
  };

AccountRecord g_account;
ChartRecord   g_chart;

void ForgetAccount()
  {
   ArrayResize(g_account.names, 0);
   ZeroMemory(g_account);
   g_account.alerted = "";
   g_account.limits_reset = InpLimitsReset;
   g_account.clock.zone = ZONE_NEW_YORK;
   g_account.clock.hours = TRADING_CLOCK_HOURS;
   g_account.clock_fault = "";
  }
