// The reports' style sheet. The classes of the marks are those that svg.cpp writes.
#pragma once

namespace manifork {

inline constexpr const char* report_style = R"css(
:root{--ink:#1c2330;--soft:#566072;--rule:#dde2ea;--paper:#fff;--card:#f4f6f9;
--good:#14713d;--doubtful:#9a5b00;--bad:#b3261e}
@media screen and (prefers-color-scheme:dark){:root{--ink:#e6e9ef;--soft:#a3acbb;--rule:#343b48;
--paper:#14171d;--card:#1e232c;--good:#5cc98a;--doubtful:#f0b44c;--bad:#ff8a80}}
*{box-sizing:border-box}
body{margin:0 auto;max-width:68rem;padding:1.2rem 1rem 3rem;color:var(--ink);
background:var(--paper);font:16px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}
h1{font-size:1.5rem;margin:0}
h2{font-size:1.15rem;margin:1.8rem 0 .7rem;padding-bottom:.2rem;border-bottom:1px solid var(--rule)}
h3{font-size:1rem;margin:0}
p{margin:.4rem 0}
header p,figcaption,dt,th,.note{color:var(--soft)}
figcaption,.note{font-size:.87rem}
.good{--tone:var(--good)}.doubtful{--tone:var(--doubtful)}.bad{--tone:var(--bad)}
.verdict{margin:1rem 0;padding:.7rem 1rem;background:var(--card);border-left:5px solid var(--tone)}
.verdict strong{color:var(--tone);font-size:1.1rem}
.verdict ul{margin:.3rem 0 0;padding-left:1.1rem}
dl{display:flex;flex-wrap:wrap;gap:.5rem;margin:.6rem 0}
dl div{padding:.45rem .8rem;background:var(--card);border-radius:5px;max-width:100%}
dt{font-size:.8rem}
dd{margin:0;font-weight:600;font-variant-numeric:tabular-nums}
.scroll{overflow-x:auto}
table{border-collapse:collapse;font-size:.87rem;font-variant-numeric:tabular-nums;
overflow-wrap:normal}
.wide{width:100%}
th,td{padding:.35rem .5rem;text-align:right;border-bottom:1px solid var(--rule)}
th{font-weight:500;vertical-align:bottom}
th:first-child,td:first-child,.judged th:last-child,.judged td:last-child{text-align:left}
.judged td:first-child{font-weight:600}
.judged td:last-child{color:var(--tone);font-weight:600}
.figures{display:grid;gap:1.4rem 2rem;grid-template-columns:repeat(auto-fill,minmax(min(100%,24rem),1fr))}
figure{margin:0}
figure>svg{display:block;width:100%;height:auto}
svg text{font-size:13px;fill:var(--soft)}
svg path{fill:none;stroke:currentColor;stroke-linecap:round;stroke-linejoin:round}
.legend{display:flex;flex-wrap:wrap;gap:0 .9rem;font-size:.85rem;margin-bottom:.2rem}
.legend svg{width:24px;height:12px;margin-right:.3rem}
.legend .points{stroke-width:4}
svg .grid{stroke:var(--rule)}
svg .guide{stroke:var(--soft);stroke-opacity:.35;stroke-width:.7}
svg .line{stroke-width:1.8}
svg .broken{stroke-dasharray:6 6}
svg .again{stroke-dasharray:1 4;stroke-width:2.4}
svg .reference{stroke:var(--ink);stroke-width:1.3;stroke-dasharray:5 4}
svg .points{stroke:var(--soft);stroke-width:2.6;stroke-opacity:.5}
svg .marks{stroke-width:6.5}
svg .intervals{stroke-width:2;stroke-opacity:.6}
svg .band{fill:currentColor;fill-opacity:.2;stroke:none}
svg .bars,svg .cells{fill:currentColor;stroke:none}
svg .cells{shape-rendering:crispEdges}
svg .region{fill:#d55e00;fill-opacity:.15;stroke:#d55e00}
svg .cross{stroke:#d55e00;stroke-width:2.6}
svg .ring{stroke:var(--ink);stroke-width:1.6}
.c0{color:#1479c4}.c1{color:#d55e00}.c2{color:#009e73}.c3{color:#b85ca8}.c4{color:#c99400}
.c5{color:#7b8494}
details{margin:.6rem 0}
summary{cursor:pointer;color:var(--soft)}
pre{white-space:pre-wrap;font-size:.8rem;background:var(--card);padding:.7rem}
@media screen and (max-width:48rem){
.wide,.wide tbody{display:block}.wide thead{display:none}
.wide tr{display:grid;grid-template-columns:repeat(3,1fr);margin-bottom:.5rem;padding:.3rem;
background:var(--card);border-radius:5px}
.wide td{border:0;padding:.1rem .4rem;text-align:left;overflow-wrap:anywhere}
.wide td::before{content:attr(data-name);display:block;font-size:.72rem;font-weight:400;
color:var(--soft)}
.wide td:first-child,.judged td:last-child{grid-column:1/-1;order:-1}
.wide td:first-child::before,.judged td:last-child::before{content:none}}
@media print{body{font-size:10pt;padding:0;max-width:none}details{display:none}
table{font-size:7.5pt}th,td{padding:.2rem .3rem}.figures{grid-template-columns:1fr 1fr}
figure,tr,.verdict{break-inside:avoid}h2{break-after:avoid}}
)css";

}  // namespace manifork
