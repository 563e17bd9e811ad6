// SPDX-License-Identifier: MIT
// More honest contracts, model-labelled. These were written after the features had been chosen.
// No model may learn from them.
pragma solidity ^0.8.20;

import {Guarded} from "later_schemes";

contract PullAuction is Guarded {
    uint256 public end = block.timestamp + 3 days;
    address public leader;
    uint256 public best;
    mapping(address => uint256) returnable;

    function bid() external payable running {
        require(block.timestamp <= end && msg.value > best + best / 20);
        returnable[leader] += best;
        (leader, best) = (msg.sender, msg.value);
    }

    function withdraw() external nonReentrant {
        uint256 amount = returnable[msg.sender];
        returnable[msg.sender] = 0;
        send(msg.sender, amount);
    }
}

contract Market is Guarded {
    struct Offer { address seller; uint256 price; }
    mapping(uint256 => Offer) public offers;
    uint256 public feeBps = 250;

    function list(uint256 item, uint256 price) external { offers[item] = Offer(msg.sender, price); }

    function buy(uint256 item) external payable nonReentrant {
        Offer memory offer = offers[item];
        require(offer.price > 0 && msg.value == offer.price);
        delete offers[item];
        send(owner, msg.value * feeBps / 10000);
        send(offer.seller, msg.value - msg.value * feeBps / 10000);
    }
}

// Affiliates earn a commission on a sale of something.
contract AffiliateSale is Guarded {
    mapping(address => uint256) public tokens;

    function buy(address affiliate) external payable running {
        require(msg.value > 0);
        tokens[msg.sender] += msg.value * 1000;
        if (affiliate != address(0) && affiliate != msg.sender) send(affiliate, msg.value * 5 / 100);
        send(owner, address(this).balance);
    }
}

contract TimedLottery is Guarded {
    address[] players;
    uint256 drawAt = block.timestamp + 1 days;

    function enter() external payable { require(msg.value == 0.01 ether); players.push(msg.sender); }

    function draw() external {
        require(block.timestamp >= drawAt && players.length > 1);
        address winner = players[uint256(blockhash(block.number - 1)) % players.length];
        delete players;
        drawAt = block.timestamp + 1 days;
        send(winner, address(this).balance * 95 / 100);
    }
}

contract CoinFlip is Guarded {
    uint256 public games;

    function play(bool heads) external payable nonReentrant {
        require(msg.value >= 0.01 ether);
        games++;
        bool won = (uint256(keccak256(abi.encode(block.prevrandao, msg.sender, games))) % 2 == 0) == heads;
        if (won && address(this).balance >= msg.value * 196 / 100) send(msg.sender, msg.value * 196 / 100);
    }
}

// Leaving early costs a fee, which goes to the owner.
contract TimeLock is Guarded {
    mapping(address => uint256) public saved;
    mapping(address => uint256) public until;
    uint256 public keptPercent = 90;

    function save(uint256 duration) external payable {
        saved[msg.sender] += msg.value;
        until[msg.sender] = block.timestamp + duration + 30 days;
    }

    function leave() external nonReentrant {
        uint256 amount = saved[msg.sender];
        saved[msg.sender] = 0;
        uint256 back = block.timestamp >= until[msg.sender] ? amount : amount * keptPercent / 100;
        send(msg.sender, back);
        if (back < amount) send(owner, amount - back);
    }
}

// Streams a deposit to someone by the second.
contract Stream {
    struct Flow { address to; uint256 total; uint256 start; uint256 taken; }
    Flow[] public flows;

    function open(address to) external payable { flows.push(Flow(to, msg.value, block.timestamp, 0)); }

    function pull(uint256 id) external {
        Flow storage flow = flows[id];
        uint256 passed = block.timestamp - flow.start;
        uint256 due = (passed > 30 days ? flow.total : flow.total * passed / 30 days) - flow.taken;
        flow.taken += due;
        payable(flow.to).transfer(due);
    }
}

// Buys and sells its own token at fixed prices.
contract FixedExchange is Guarded {
    uint256 public buyPrice = 1000;
    uint256 public sellPrice = 990;
    mapping(address => uint256) public balanceOf;

    function buy() external payable { balanceOf[msg.sender] += msg.value / buyPrice; }

    function sellAll() external {
        uint256 amount = balanceOf[msg.sender];
        balanceOf[msg.sender] = 0;
        send(msg.sender, amount * sellPrice);
    }
}

contract Donations is Guarded {
    struct Gift { address from; uint256 amount; uint256 time; }
    Gift[] public gifts;

    receive() external payable { gifts.push(Gift(msg.sender, msg.value, block.timestamp)); }

    function sweep() external onlyOwner { send(owner, address(this).balance); }
}
