// Trades a goexplore model: at each bar's open it runs that symbol's graph, then brings the positions to its target.
// When it may not trade it stays on the chart, so that lifetime and loss limits still close what it owns.
// `goexplore deploy` writes Model.mqh and its resources beside this file.
#property copyright   "goexplore, MIT licence"
#property version     "1.00"
#property description "Trades a goexplore model as it was tested."

#include "Model.mqh"
#include "Members.mqh"
#include "Inputs.mqh"
#include "Clock.mqh"
#include "Account.mqh"
#include "Record.mqh"
#include "Symbols.mqh"
#include "Names.mqh"
#include "Quotes.mqh"
#include "ServerClock.mqh"
#include "Bars.mqh"
#include "State.mqh"
#include "Holdings.mqh"
#include "Lifetime.mqh"
#include "Claims.mqh"
#include "Positions.mqh"
#include "LimitInputs.mqh"
#include "Funded.mqh"
#include "Limits.mqh"
#include "Log.mqh"
#include "Deals.mqh"
#include "GraphInput.mqh"
#include "Policy.mqh"
#include "Plan.mqh"
#include "Sizing.mqh"
#include "Signals.mqh"
#include "Orders.mqh"
#include "Stops.mqh"
#include "Strays.mqh"
#include "StartUp.mqh"
#include "Alerts.mqh"
#include "Panel.mqh"
#include "Tick.mqh"
#include "Events.mqh"

SymbolRecord g_symbols[];

// The chart's symbol decides what is traded, or with which suffix, so the chart is turned back while there are positions.
bool ReturnsToItsSymbol()
  {
   if(!g_chart.left_home || _Symbol == g_chart.home_symbol)
      return false;
   ChartSetSymbolPeriod(0, g_chart.home_symbol, MODEL_TIMEFRAME);
   return true;
  }

int OnInit()
  {
   // Globals keep their values when inputs, symbol, timeframe or account change.
   bool returns = ReturnsToItsSymbol();
   if(!returns)
      g_chart.home_symbol = _Symbol;
   g_chart.left_home = returns;
   ForgetAccount();
   MakeRecords(g_symbols);
   if(returns)
     {
      SayAloud("GoExplore has positions, so it turns its chart back to " + g_chart.home_symbol
               + ". Open another for " + _Symbol + ".");
      return INIT_SUCCEEDED;
     }
   if(!Initialise(g_symbols))
      return INIT_FAILED;
   // A live EA of one symbol needs it too, for the positions of a symbol that an earlier model traded.
   if((IsPortfolio() || !InTester()) && !EventSetTimer(TIMER_SECONDS))
      SayAloud("GoExplore cannot start its timer, so it sees other symbols only when " + _Symbol + " ticks. Attach it again.");
   g_chart.home_magic = 0;
   Comment(ModelLine() + "\nWaiting for a tick on a connected, funded account.");
   return INIT_SUCCEEDED;
  }

void OnTick()
  {
   if(!ReturnsToItsSymbol() && IsConnected())
      FollowEvent(g_symbols, _Symbol);
  }

void OnTimer()
  {
   if(TimerIsDue() && !ReturnsToItsSymbol() && IsConnected())
      FollowEvent(g_symbols, "");
  }

void OnTrade()
  {
   if(g_account.started && IsConnected())
      FollowTrade(g_symbols);
  }

void OnDeinit(const int reason)
  {
   EventKillTimer();
   for(int index = 0; index < ArraySize(g_symbols); index++)
      Stop(g_symbols[index], reason);
   Comment("");
  }
