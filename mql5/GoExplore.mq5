// Trades a goexplore model: at each bar's open it runs the graph, then brings the positions to its target.
// When it may not trade it stays on the chart, so that lifetime and loss limits still close what it owns.
// `goexplore deploy` writes Model.mqh and policy.onnx beside this file.
#property copyright   "goexplore, MIT licence"
#property version     "1.00"
#property description "Trades a goexplore model as it was tested."

#resource "policy.onnx" as uchar PolicyGraph[]

#include "Model.mqh"
#include "Inputs.mqh"
#include "Clock.mqh"
#include "Account.mqh"
#include "Record.mqh"
#include "Symbols.mqh"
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
#include "Policy.mqh"
#include "Plan.mqh"
#include "Signals.mqh"
#include "Orders.mqh"
#include "Stops.mqh"
#include "Strays.mqh"
#include "StartUp.mqh"
#include "Panel.mqh"
#include "Tick.mqh"

SymbolRecord g_symbols[];

// Ticks come only for the chart's symbol, so the chart is turned back to that of the positions.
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
   ArrayResize(g_symbols, 0);
   ArrayResize(g_symbols, 1);
   NameRecord(g_symbols[0], g_chart.home_symbol);
   if(returns)
     {
      SayAloud("GoExplore has positions in " + g_chart.home_symbol
               + ", so it turns its chart back. Open another for " + _Symbol + ".");
      return INIT_SUCCEEDED;
     }
   for(int index = 0; index < ArraySize(g_symbols); index++)
      if(!Initialise(g_symbols[index]))
         return INIT_FAILED;
   g_chart.home_magic = 0;
   Comment(ModelLine() + "\nWaiting for a tick on a connected, funded account.");
   return INIT_SUCCEEDED;
  }

void OnTick()
  {
   if(ReturnsToItsSymbol() || !IsConnected())
      return;
   for(int index = 0; index < ArraySize(g_symbols); index++)
      FollowTick(g_symbols[index]);
   PushSignals((long)TimeCurrent());
   if(g_symbols[0].started)
      DrawPanel(g_symbols[0], (long)TimeCurrent());
  }

void OnTrade()
  {
   if(!IsConnected())
      return;
   for(int index = 0; index < ArraySize(g_symbols); index++)
      FollowTrade(g_symbols[index]);
  }

void OnDeinit(const int reason)
  {
   for(int index = 0; index < ArraySize(g_symbols); index++)
      Stop(g_symbols[index], reason);
   Comment("");
  }
